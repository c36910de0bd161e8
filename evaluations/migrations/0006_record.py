from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("evaluations", "0005_retried")]

    operations = [
        # One that is resumed has to call its model as it did before.
        migrations.AddField("evaluation", "record", models.BooleanField(default=False)),
    ]
