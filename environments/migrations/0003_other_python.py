from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("environments", "0002_build_image"),
    ]

    operations = [
        migrations.AddField(
            model_name="build",
            name="has_other_python",
            field=models.BooleanField(db_default=False, default=False),
        ),
    ]
