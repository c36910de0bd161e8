from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("nodes", "0004_shared_names"),
    ]

    operations = [
        migrations.AddField(
            model_name="node",
            name="equipment",
            field=models.JSONField(null=True),
        ),
    ]
