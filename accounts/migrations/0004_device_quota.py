from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0003_notifications"),
    ]

    operations = [
        migrations.AddField(
            model_name="owner",
            name="device_quota",
            field=models.PositiveIntegerField(blank=True, null=True),
        ),
    ]
