//! Checks models before they are used.

use super::machine::is_primitive;
use super::models::{Library, Models, Row, expand};
use super::{Language, Sym, lower};

/// A name that it uses, and that means nothing.
fn stray_name(row: &Row, models: &mut Models) -> Option<String> {
    let mut free = lower::python::free_names(&row.source()).into_iter();
    free.find(|name| {
        models.load(name);
        let builtin = models.usual(format!("builtins.{name}"));
        let is_known =
            |name: &str| models.knows(name) || models.row(name).is_some() || is_primitive(name);
        !(matches!(&**name, "self" | "called" | "generics") || is_known(name) || is_known(&builtin))
    })
    .map(|name| name.to_string())
}

/// The first row that cannot be used, as written, and why not.
pub fn check_models(language: Language, library: &Library) -> Result<(), (String, String)> {
    let mut models = Models::new(language, Some(library));
    for head in library.calls.keys().chain(library.values.keys()) {
        let name = expand(head.split('(').next().unwrap_or_default()).swap_remove(0);
        let wrong = |why: String| Err((head.clone(), why));
        let Some(row) = models.row(&name).filter(|_| name.contains('.')) else {
            return wrong(
                "a model is named by its whole path, as in `package.module.function`".into(),
            );
        };
        if row.function(Sym::new(&name)).is_none() {
            return wrong(format!("the model of {name} has a syntax error"));
        } else if let Some(stray) = stray_name(&row, &mut models) {
            return wrong(format!("the model of {name} uses `{stray}`, which is not defined"));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::flow::models::SHIPPED;

    #[test]
    fn every_shipped_model_can_be_used() {
        let mut faults = Vec::new();
        for language in Language::ALL {
            for (_, packages, text) in
                SHIPPED.iter().filter(|(folder, ..)| ["shared", language.name()].contains(folder))
            {
                let library: Library =
                    toml::from_str(text).unwrap_or_else(|error| panic!("{packages:?}: {error}"));
                assert_eq!(library.packages, *packages);
                faults.extend(check_models(language, &library).err());
                let mut models = Models::new(language, Some(&library));
                for name in library
                    .same
                    .keys()
                    .flat_map(|names| expand(names))
                    .chain(library.extends.values().flatten().cloned())
                {
                    let usual = models.usual(name.clone());
                    if !(models.knows(&usual)
                        || models.row(&usual).is_some()
                        || is_primitive(&usual))
                    {
                        faults.push((name, format!("{usual} is not known")));
                    }
                }
            }
        }
        assert!(faults.is_empty(), "{faults:#?}");
    }
}
