//! What a recorded run of a module gives: its constants, and the calls that it makes of libraries.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Span;

#[derive(Default)]
pub struct RecordedRun {
    pub file: usize,
    /// The module's top-level names. A class's are `Class.name`.
    pub names: FxHashMap<String, Constant>,
    /// In the order in which they are made.
    pub calls: Vec<Rc<Call>>,
    /// False if the module is not valid Python, or past a limit.
    pub is_whole: bool,
}

impl RecordedRun {
    /// Where the module makes a call, or its start if it only imports the result.
    pub fn offset_of(&self, call: &Call) -> usize {
        if call.at.file as usize == self.file { call.at.start as usize } else { 0 }
    }
}

#[derive(Clone, Default)]
pub enum Constant {
    #[default]
    Unknown,
    None,
    Bool(bool),
    Number(i64),
    Text(Rc<str>),
    List(Rc<[Constant]>),
    Dict(Rc<[(Rc<str>, Constant)]>),
    /// The dotted name of a class, or of anything in a library.
    Path(Rc<str>),
    /// A function of the repository: its name, and the file that defines it.
    Function(Rc<str>, usize),
    Call(Rc<Call>),
}

#[derive(Clone)]
pub struct Call {
    /// What stands before the last dot.
    pub owner: Constant,
    /// Empty if the function is picked at run time.
    pub name: Rc<str>,
    pub positional: Vec<Constant>,
    pub named: Vec<(Rc<str>, Constant)>,
    /// What a helper in another file does is cited where the module calls that helper.
    pub at: Span,
    /// False under a condition or in a loop that could not be decided.
    pub is_sure: bool,
    /// If a class of the repository is called, how its constructor calls that of a library's class.
    /// The attributes that it then sets count as arguments.
    pub base: Option<Rc<Call>>,
}

impl Constant {
    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn items(&self) -> Option<&[Self]> {
        if let Self::List(items) = self { Some(items) } else { None }
    }

    pub fn call(&self) -> Option<&Call> {
        if let Self::Call(call) = self { Some(call) } else { None }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        let Self::Dict(entries) = self else { return None };
        entries.iter().find(|(known, _)| **known == *key).map(|(_, value)| value)
    }

    pub fn truth(&self) -> Option<bool> {
        match self {
            Self::None => Some(false),
            Self::Bool(truth) => Some(*truth),
            Self::Number(number) => Some(*number != 0),
            Self::Text(text) => Some(!text.is_empty()),
            Self::List(items) => Some(!items.is_empty()),
            _ => None,
        }
    }

    /// The last part of a name, whether or not it is called: `Text` for `sa.Text` and `sa.Text()`.
    pub fn last_name(&self) -> Option<&str> {
        match self {
            Self::Path(path) => path.rsplit('.').next(),
            Self::Function(name, _) => Some(name),
            Self::Call(call) => Some(&call.name),
            _ => None,
        }
    }
}

impl Call {
    pub fn arguments(&self) -> impl Iterator<Item = &Constant> {
        self.positional.iter().chain(self.named.iter().map(|(_, value)| value))
    }

    /// The argument at this position, or of this name.
    pub fn get(&self, index: usize, name: &str) -> Option<&Constant> {
        self.positional
            .get(index)
            .filter(|value| !matches!(value, Constant::None))
            .or_else(|| self.named(name))
    }

    pub fn named(&self, name: &str) -> Option<&Constant> {
        let found = self.named.iter().find(|(known, _)| **known == *name).map(|(_, value)| value);
        found.filter(|value| !matches!(value, Constant::None))
    }

    pub fn text(&self, index: usize, name: &str) -> Option<&str> {
        self.get(index, name)?.text()
    }

    pub fn flag(&self, name: &str) -> Option<bool> {
        self.named(name)?.truth()
    }
}
