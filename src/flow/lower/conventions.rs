//! What lowering must know of libraries. `grammars/code.toml` explains each key.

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
}

#[derive(Deserialize)]
pub struct Rust {
    pub code_options: Vec<String>,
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
