//! Checks models before they are used.

use super::interpreter::is_primitive;
use super::lang::python::lower;
use super::models::{Library, LibraryModel, ModelDefinition, Models, expand_braces};
use super::{Language, Sym};

/// The first name that the model uses and nothing defines.
fn undefined_name(model: &LibraryModel, models: &mut Models) -> Option<String> {
    let mut free = lower::free_names(&model.source).into_iter();
    free.find(|name| {
        models.load(name);
        let builtin = models.canonical_name(format!("builtins.{name}"));
        let is_known = |name: &str| {
            models.is_known_prefix(name) || models.get(name).is_some() || is_primitive(name)
        };
        !(matches!(&**name, "self" | "called" | "generics") || is_known(name) || is_known(&builtin))
    })
    .map(|name| name.to_string())
}

/// The first model that cannot be used, as written, and why not.
pub fn check_models(language: Language, library: &Library) -> Result<(), (String, String)> {
    let mut models = Models::new(language, Some(library));
    for ModelDefinition { key, names, .. } in library.definitions() {
        let name = expand_braces(&names).swap_remove(0);
        let wrong = |why: String| Err((key, why));
        let Some(model) = models.get(&name).filter(|_| name.contains('.')) else {
            return wrong(
                "a model is named by its whole path, as in `package.module.function`".into(),
            );
        };
        if model.function(Sym::new(&name)).is_none() {
            return wrong(format!("the model of {name} has a syntax error"));
        } else if let Some(unknown) = undefined_name(&model, &mut models) {
            return wrong(format!("the model of {name} uses `{unknown}`, which is not defined"));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::flow::models::BUILT_IN_MODELS;

    #[test]
    fn every_built_in_model_can_be_used() {
        let mut faults = Vec::new();
        for language in Language::ALL {
            for built_in in BUILT_IN_MODELS.iter().filter(|built_in| built_in.is_for(language)) {
                let library = built_in.parse();
                assert_eq!(library.packages, built_in.packages);
                faults.extend(check_models(language, &library).err());
                let mut models = Models::new(language, Some(&library));
                for name in library
                    .same
                    .keys()
                    .flat_map(|names| expand_braces(names))
                    .chain(library.extends.values().flatten().cloned())
                {
                    let usual = models.canonical_name(name.clone());
                    if !(models.is_known_prefix(&usual)
                        || models.get(&usual).is_some()
                        || is_primitive(&usual))
                    {
                        faults.push((name, format!("{usual} is not known")));
                    }
                }
            }
        }
        assert!(faults.is_empty(), "{faults:#?}");
    }

    #[test]
    fn a_built_in_model_is_defined_once_and_a_long_one_is_python() {
        for built_in in BUILT_IN_MODELS {
            let library = built_in.parse();
            let mut seen = std::collections::BTreeSet::new();
            for name in library.definitions().iter().flat_map(|model| expand_braces(&model.names)) {
                assert!(seen.insert(name.clone()), "{name} has two models");
            }
            let functions = built_in.python.matches("\ndef ").count();
            assert_eq!(
                functions,
                built_in.python.matches("\n@").count(),
                "each function has one decorator"
            );
            for (key, body) in library.calls.iter().chain(&library.values) {
                assert!(!body.trim().contains('\n'), "move {key} to a .py file");
            }
        }
    }

    #[test]
    fn the_prelude_describes_every_primitive() {
        let prelude = include_str!("../../queries/prelude.pyi");
        for primitive in crate::flow::interpreter::primitives::all() {
            assert!(
                prelude.contains(&format!("\ndef {}(", primitive.0)),
                "{} is missing",
                primitive.0
            );
        }
    }
}
