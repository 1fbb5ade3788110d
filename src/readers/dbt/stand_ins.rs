//! Our own macros for dbt and its popular packages, from `grammars/dbt`.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use crate::jinja::{Macro, Origin, Template};

const PACKAGES: [(&str, &str); 4] = [
    ("dbt", include_str!("../../../grammars/dbt/dbt.sql")),
    ("dbt_utils", include_str!("../../../grammars/dbt/dbt_utils.sql")),
    ("dbt_date", include_str!("../../../grammars/dbt/dbt_date.sql")),
    ("fivetran_utils", include_str!("../../../grammars/dbt/fivetran_utils.sql")),
];

pub struct StandIns {
    macros: FxHashMap<Box<str>, Arc<Macro>>,
    /// Those that run even where the package is installed.
    preferred: Vec<String>,
    /// Packages whose macros this one has had too.
    falls_back_to: Vec<String>,
}

impl StandIns {
    pub fn exist(package: &str) -> bool {
        PACKAGES.iter().any(|(name, _)| *name == package)
    }

    pub fn for_package(package: &str) -> Option<&'static Self> {
        static LOADED: [OnceLock<StandIns>; PACKAGES.len()] = [const { OnceLock::new() }; _];
        let index = PACKAGES.iter().position(|(name, _)| *name == package)?;
        Some(LOADED[index].get_or_init(|| {
            let template = Template::parse(Arc::new(Origin::BuiltIn(PACKAGES[index].1)))
                .ok()
                .expect("tests use every package");
            Self {
                macros: template
                    .macros()
                    .map(|found| (found.name.clone(), found.clone()))
                    .collect(),
                preferred: template.string_list("preferred"),
                falls_back_to: template.string_list("falls_back_to"),
            }
        }))
    }

    pub fn get(&self, name: &str) -> Option<Arc<Macro>> {
        self.macros.get(name).cloned().or_else(|| {
            self.falls_back_to.iter().find_map(|other| Self::for_package(other)?.get(name))
        })
    }

    pub fn is_preferred(&self, name: &str) -> bool {
        self.preferred.iter().any(|preferred| preferred == name)
    }
}
