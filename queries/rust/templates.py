"""The longer models of templates.toml."""

from prelude import call_model, class_of, class_options, fields, get_member, render_template


@call_model("askama.Template.{render,__str__}")
def template_render(self):
    options = class_options(class_of(self)).get("template", {})
    return render_template(
        options.get("path") or options.get("source"),
        {item.name: get_member(self, item.name) for item in fields(class_of(self))},
    )
