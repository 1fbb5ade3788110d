//! What an expression is known to be.

use std::rc::Rc;

#[derive(Clone, Default)]
pub enum Value {
    #[default]
    Unknown,
    None,
    Bool(bool),
    /// As it is written.
    Number(Rc<str>),
    Text(Rc<str>),
    List(Rc<[Value]>),
    Dict(Rc<[(Value, Value)]>),
    /// A dotted name that nothing here gives a value.
    Path(Rc<str>),
    /// A call of something defined elsewhere.
    Call(Rc<Call>),
}

pub struct Call {
    /// What stands before the last dot.
    pub owner: Value,
    pub name: Rc<str>,
    pub positional: Vec<Value>,
    pub named: Vec<(Rc<str>, Value)>,
    pub offset: usize,
    /// False under a condition or in a loop that could not be decided.
    pub is_sure: bool,
}

impl Value {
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
        entries.iter().find(|(known, _)| known.text() == Some(key)).map(|(_, value)| value)
    }

    pub fn truth(&self) -> Option<bool> {
        match self {
            Self::None => Some(false),
            Self::Bool(truth) => Some(*truth),
            Self::Text(text) => Some(!text.is_empty()),
            Self::List(items) => Some(!items.is_empty()),
            _ => None,
        }
    }

    /// The last part of a name, whether or not it is called: `Text` for `sa.Text` and `sa.Text()`.
    pub fn last_name(&self) -> Option<&str> {
        match self {
            Self::Path(path) => path.rsplit('.').next(),
            Self::Call(call) => Some(&call.name),
            _ => None,
        }
    }
}

impl Call {
    /// The argument at this position, or of this name.
    pub fn get(&self, index: usize, name: &str) -> Option<&Value> {
        self.positional
            .get(index)
            .filter(|value| !matches!(value, Value::None))
            .or_else(|| self.named(name))
    }

    pub fn named(&self, name: &str) -> Option<&Value> {
        let found = self.named.iter().find(|(known, _)| **known == *name).map(|(_, value)| value);
        found.filter(|value| !matches!(value, Value::None))
    }

    pub fn text(&self, index: usize, name: &str) -> Option<&str> {
        self.get(index, name)?.text()
    }

    pub fn flag(&self, name: &str) -> Option<bool> {
        self.named(name)?.truth()
    }
}
