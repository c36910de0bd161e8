from django import forms


class PublishForm(forms.Form):
    """Only the shape of the request. `publishing` judges the name, the version and the files."""

    file = forms.FileField(error_messages={"required": "Choose a zip to publish."})
    name = forms.CharField(required=False)
    version = forms.CharField(required=False)
    private = forms.BooleanField(required=False)
