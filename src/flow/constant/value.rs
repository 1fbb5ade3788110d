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

    /// `a == b`, where both are constants.
    pub fn equals(&self, other: &Self) -> Option<bool> {
        match (self, other) {
            (Self::Text(a), Self::Text(b)) | (Self::Number(a), Self::Number(b)) => Some(a == b),
            (Self::Bool(a), Self::Bool(b)) => Some(a == b),
            (Self::None, Self::None) => Some(true),
            (Self::None, Self::Text(_) | Self::List(_))
            | (Self::Text(_) | Self::List(_), Self::None) => Some(false),
            _ => None,
        }
    }

    /// Whether the two are one object, or equal constants.
    pub fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::List(a), Self::List(b)) => Rc::ptr_eq(a, b),
            (Self::Dict(a), Self::Dict(b)) => Rc::ptr_eq(a, b),
            (Self::Call(a), Self::Call(b)) => Rc::ptr_eq(a, b),
            (Self::Path(a), Self::Path(b)) => a == b,
            _ => self.equals(other) == Some(true),
        }
    }

    /// How many values it holds, each as often as it is shared, counted no further than `most`.
    pub fn size(&self, most: usize) -> usize {
        let (mut todo, mut size) = (vec![self], 0);
        while let Some(value) = todo.pop().filter(|_| size + todo.len() < most) {
            size += 1;
            match value {
                Self::List(items) => todo.extend(&**items),
                Self::Dict(entries) => todo.extend(entries.iter().map(|(_, value)| value)),
                Self::Call(call) => todo.extend(call.arguments()),
                _ => {}
            }
        }
        size + todo.len()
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
    pub fn arguments(&self) -> impl Iterator<Item = &Value> {
        self.positional.iter().chain(self.named.iter().map(|(_, value)| value))
    }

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
