from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("episodes", "0008_settlements"),
    ]

    operations = [
        migrations.AlterField(
            model_name="episode",
            name="door",
            field=models.CharField(
                choices=[("ors", "ORS"), ("rest", "REST"), ("mcp", "MCP"), ("audit", "Audit")],
                max_length=8,
            ),
        ),
    ]
