from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0004_pauses"),
    ]

    operations = [
        migrations.AddField(
            model_name="job",
            name="needs_place",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="job",
            name="placed_on",
            field=models.CharField(blank=True, db_default="", max_length=63),
        ),
    ]
