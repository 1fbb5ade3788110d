"""The longer models of django_contrib.toml."""

from prelude import _rows, call_model, gap, possible_values, recall


@call_model("django.auth.BaseUserCreationForm.save")
def user_creation_form_save(self, commit=True):
    self.instance.set_password(self.cleaned_data.get("password1"))
    if commit is not False:
        self.instance.save()
        self.save_m2m()
    return self.instance


@call_model("django._report_admin")
def django_report_admin():
    gap(
        "the admin site shows and changes the models that are registered with it, and its pages are not followed",
        [_rows.place(model) for model in possible_values(recall("django.admin"))],
        cause="routes come from a library that has no model",
        next="check what the admin classes show by hand",
    )
