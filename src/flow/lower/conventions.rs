//! What lowering must know of libraries. `grammars/code.toml` explains each key.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

pub static CONVENTIONS: LazyLock<Conventions> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../grammars/code.toml")).expect("tests lower code")
});

#[derive(Deserialize)]
pub struct Conventions {
    pub python: Python,
    pub rust: Rust,
    pub java: Java,
}

#[derive(Deserialize)]
pub struct Python {
    pub inert_decorators: Vec<String>,
    pub class_side_decorators: Vec<String>,
    pub hybrid_decorators: Vec<String>,
}

#[derive(Deserialize)]
pub struct Rust {
    pub code_options: Vec<String>,
    pub path_options: BTreeMap<String, Vec<String>>,
    pub deriving_attributes: BTreeMap<String, String>,
    pub companions: Vec<Companion>,
    pub returning_macros: Vec<String>,
    pub failing_macros: Vec<String>,
    pub unwrapping_methods: Vec<String>,
    pub borrowing_methods: Vec<String>,
    pub locking_methods: Vec<String>,
    pub entry_methods: Vec<String>,
}

#[derive(Deserialize)]
pub struct Companion {
    pub derive: String,
    pub name: String,
    pub base: String,
    #[serde(default)]
    pub has_fields: bool,
}

#[derive(Deserialize)]
pub struct Java {
    pub getters: Vec<String>,
    pub setters: Vec<String>,
    pub builder: Vec<String>,
    pub to_string: Vec<String>,
    pub logger: Vec<String>,
    pub all_args_constructor: Vec<String>,
    pub required_args_constructor: Vec<String>,
    pub no_args_constructor: Vec<String>,
    pub implicit_constructor: Vec<String>,
    pub explicit_constructor: Vec<String>,
}
