//! What is known of libraries: the files of `queries/`, and the user's own in the same format.
//! `docs/models.md` describes it. A file is read when one of its packages is first named.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;

use super::ir::{Expr, Function};
use super::lang::python::lower;
use super::{Language, Sym};

pub const BUILT_IN_MODELS: &[BuiltInLibrary] = include!(concat!(env!("OUT_DIR"), "/queries.rs"));

/// A TOML file of `queries/`, and the Python file beside it.
pub struct BuiltInLibrary {
    folder: &'static str,
    pub packages: &'static [&'static str],
    toml: &'static str,
    pub python: &'static str,
}

impl BuiltInLibrary {
    pub fn is_for(&self, language: Language) -> bool {
        ["shared", language.name()].contains(&self.folder)
    }

    /// The functions are only cut apart here. Each is parsed when it is first called.
    pub fn parse(&self) -> Library {
        const FORM: &str =
            "a test holds each built-in model to the form that CONTRIBUTING.md gives";
        let mut library: Library = toml::from_str(self.toml).expect(FORM);
        for definition in self.python.split("\n@").skip(1) {
            let (decorator, function) = definition.split_once("\ndef ").expect(FORM);
            let names = decorator.split(['"', '\'']).nth(1).expect(FORM);
            let rest = function.split_once('(').expect(FORM).1.trim_start();
            // Every model has `self` in scope. It is declared only for editors and linters.
            let after_self = rest.strip_prefix("self").filter(|rest| rest.starts_with([',', ')']));
            let rest = after_self.map_or(rest, |rest| rest.trim_start_matches(','));
            library.functions.push(ModelDefinition {
                key: names.into(),
                names: names.into(),
                is_value: decorator.starts_with("value_model"),
                source: format!("def model({rest}"),
            });
        }
        library
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Library {
    pub(super) packages: Vec<String>,
    pub(super) same: BTreeMap<String, String>,
    pub(super) extends: BTreeMap<String, Vec<String>>,
    pub(super) calls: BTreeMap<String, String>,
    pub(super) values: BTreeMap<String, String>,
    words: BTreeMap<String, Vec<String>>,
    #[serde(skip)]
    functions: Vec<ModelDefinition>,
}

/// One model, however it was written.
#[derive(Clone)]
pub struct ModelDefinition {
    /// As it stands in its file.
    pub key: String,
    /// The paths that it models, which [`expand`] lists.
    pub names: String,
    is_value: bool,
    /// A function in Python's syntax.
    source: String,
}

impl Library {
    pub fn definitions(&self) -> Vec<ModelDefinition> {
        let mut definitions = Vec::new();
        for (rows, is_value) in [(&self.calls, false), (&self.values, true)] {
            for (head, body) in rows {
                let (names, parameters) = head.split_once('(').unwrap_or((head, ")"));
                let source = format!("def model({parameters}:\n {}\n", body.replace('\n', "\n "));
                definitions.push(ModelDefinition {
                    key: head.clone(),
                    names: names.into(),
                    is_value,
                    source,
                });
            }
        }
        definitions.extend_from_slice(&self.functions);
        definitions
    }

    /// Whether it has a model of anything in this package.
    pub fn covers_package(&self, package: &str) -> bool {
        self.calls
            .keys()
            .chain(self.values.keys())
            .any(|name| name.strip_prefix(package).is_some_and(|rest| rest.starts_with('.')))
    }
}

pub struct LibraryModel {
    /// It is worked out when it is named, and not when it is called.
    pub is_value: bool,
    pub is_user_defined: bool,
    pub source: String,
    function: OnceCell<Option<Arc<Function>>>,
}

pub struct Models {
    language: Language,
    is_loaded: Vec<bool>,
    named_packages: FxHashSet<String>,
    by_name: FxHashMap<String, Rc<LibraryModel>>,
    aliases: FxHashMap<String, String>,
    extends: FxHashMap<String, Vec<String>>,
    /// The modules and classes that something is known of.
    known_prefixes: FxHashSet<String>,
    word_lists: FxHashMap<String, FxHashSet<String>>,
}

impl Models {
    pub fn new(language: Language, own: Option<&Library>) -> Self {
        let mut models = Self {
            language,
            is_loaded: vec![false; BUILT_IN_MODELS.len()],
            named_packages: FxHashSet::default(),
            by_name: FxHashMap::default(),
            aliases: FxHashMap::default(),
            extends: FxHashMap::default(),
            known_prefixes: FxHashSet::default(),
            word_lists: FxHashMap::default(),
        };
        models.load("builtins");
        if let Some(own) = own {
            models.add(own.clone(), true);
        }
        models
    }

    pub fn load(&mut self, package: &str) {
        if self.named_packages.contains(package) {
            return;
        }
        self.named_packages.insert(package.into());
        for (index, built_in) in BUILT_IN_MODELS.iter().enumerate() {
            if !self.is_loaded[index]
                && built_in.is_for(self.language)
                && built_in.packages.contains(&package)
            {
                self.is_loaded[index] = true;
                self.add(built_in.parse(), false);
            }
        }
    }

    /// Loads these packages, and none after them.
    pub fn load_only(&mut self, packages: &[&str]) {
        for package in packages {
            self.load(package);
        }
        self.is_loaded.fill(true);
    }

    /// The first model of a name wins: the user's, then the language's, then the shared one.
    fn add(&mut self, library: Library, is_users: bool) {
        for ModelDefinition { names, is_value, source, .. } in library.definitions() {
            let model = Rc::new(LibraryModel {
                is_value,
                is_user_defined: is_users,
                source,
                function: OnceCell::new(),
            });
            for name in expand_braces(&names) {
                self.add_prefixes(&name);
                let known = self.by_name.entry(name).or_insert_with(|| model.clone());
                if is_users {
                    *known = model.clone();
                }
            }
        }
        for (names, other) in library.same {
            for name in expand_braces(&names) {
                self.add_prefixes(&name);
                // `a.{b,c} = d.*` keeps each last name.
                let last = name.rsplit('.').next().unwrap_or_default();
                let other = other
                    .strip_suffix('*')
                    .map_or(other.clone(), |holder| format!("{holder}{last}"));
                self.aliases.entry(name).or_insert(other);
            }
        }
        for (names, bases) in library.extends {
            for name in expand_braces(&names) {
                self.add_prefixes(&format!("{name}."));
                self.extends.entry(name).or_default().extend(bases.iter().cloned());
            }
        }
        for (list, words) in library.words {
            let words: Vec<_> = words.iter().flat_map(|word| expand_braces(word)).collect();
            if list.ends_with("-types") {
                for name in words.iter() {
                    self.add_prefixes(&format!("{name}."));
                }
            }
            self.word_lists.entry(list).or_default().extend(words);
        }
    }

    fn add_prefixes(&mut self, name: &str) {
        for (at, _) in name.rmatch_indices('.') {
            if self.known_prefixes.contains(&name[..at]) {
                break;
            }
            self.known_prefixes.insert(name[..at].into());
        }
    }

    /// The name under which something is known.
    pub fn canonical_name(&mut self, mut name: String) -> String {
        for _ in 0..8 {
            self.load(name.split('.').next().unwrap_or_default());
            match self.aliases.get(&name).filter(|_| !self.by_name.contains_key(&name)) {
                Some(other) => name = other.clone(),
                None => break,
            }
        }
        name
    }

    pub fn get(&self, name: &str) -> Option<Rc<LibraryModel>> {
        self.by_name.get(name).cloned()
    }

    pub fn is_known_prefix(&self, name: &str) -> bool {
        self.known_prefixes.contains(name)
    }

    pub fn bases(&self, name: &str) -> Vec<String> {
        self.extends.get(name).cloned().unwrap_or_default()
    }

    pub fn words(&self, list: &str) -> Vec<String> {
        let mut words: Vec<_> = self.word_lists.get(list).into_iter().flatten().cloned().collect();
        words.sort();
        words
    }

    pub fn list_contains(&self, list: &str, word: &str) -> bool {
        self.word_lists.get(list).is_some_and(|words| words.contains(word))
    }
}

impl LibraryModel {
    /// `None` if it has a syntax error.
    pub fn function(&self, name: Sym) -> Option<Arc<Function>> {
        let parse = || {
            let mut module = lower::lower(&self.source, u32::MAX);
            let (Some(Expr::Assign(_, value)), []) = (module.body.pop(), &module.skipped[..])
            else {
                return None;
            };
            let Expr::Function(function) = *value else { return None };
            let mut function = Arc::into_inner(function)?;
            // Its last expression is its result, with or without `return`.
            if let Some(Expr::Block(statements)) = &mut function.body {
                statements.pop();
                if let Some(Expr::Return(result)) =
                    statements.pop_if(|last| matches!(last, Expr::Return(_)))
                {
                    statements.push(*result);
                }
                if let Some(Expr::Call(call)) = statements.last_mut() {
                    call.is_discarded = false;
                }
            }
            Some(Arc::new(Function { name: Some(name), ..function }))
        };
        self.function.get_or_init(parse).clone()
    }
}

/// `a.{b,c}` is `a.b` and `a.c`.
pub fn expand_braces(names: &str) -> Vec<String> {
    let braces =
        names.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)));
    let Some((before, (choices, after))) = braces else { return vec![names.trim().into()] };
    choices
        .split(',')
        .flat_map(|choice| expand_braces(&format!("{before}{}{after}", choice.trim())))
        .collect()
}
