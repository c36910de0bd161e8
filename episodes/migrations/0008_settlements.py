from django.db import migrations

import environments.fields


class Migration(migrations.Migration):
    dependencies = [
        ("episodes", "0007_rescorings"),
    ]

    operations = [
        migrations.AddField(
            model_name="opening",
            name="settlement",
            field=environments.fields.JSONTextField(null=True),
        ),
    ]
