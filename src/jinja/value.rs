//! Values, with Python's semantics: lists and dicts are shared and change in place.

use std::cell::RefCell;
use std::cmp::Ordering;
use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexMap;

use super::text::MarkedStr;
use super::tree::Macro;

/// Containers are compared and printed this deep: a list may hold itself.
pub const MAX_DEPTH: usize = 32;

/// By the key's text, with the key itself beside its value.
pub type Dict = IndexMap<String, (Value, Value), rustc_hash::FxBuildHasher>;

#[derive(Clone, Default)]
pub enum Value {
    /// Holds the name that was looked up, which may be that of a missing macro.
    Undefined(Rc<str>),
    #[default]
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    Str(Rc<MarkedStr>),
    List(Rc<RefCell<Vec<Value>>>),
    Tuple(Rc<[Value]>),
    Dict(Rc<RefCell<Dict>>),
    Macro(Rc<Closure>),
    Object(Object),
    /// Known only at run time. Holds an index into `Evaluator::unknowns`, and a guess at its truth.
    Unknown(u32, bool),
}

pub struct Closure {
    pub definition: Arc<Macro>,
    pub captured: Vec<(Rc<str>, Value)>,
}

/// A host object. Only the host interprets its path and id.
#[derive(Clone, PartialEq)]
pub struct Object {
    pub path: Rc<str>,
    pub id: usize,
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self::Bool(truth)
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        Self::Int(count as i64)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        MarkedStr::from(text).into()
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        MarkedStr::from(text).into()
    }
}

impl From<MarkedStr> for Value {
    fn from(text: MarkedStr) -> Self {
        Self::Str(Rc::new(text))
    }
}

impl From<Arc<Macro>> for Value {
    fn from(definition: Arc<Macro>) -> Self {
        Self::Macro(Rc::new(Closure { definition, captured: Vec::new() }))
    }
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(Rc::new(RefCell::new(items.into_iter().map(Into::into).collect())))
    }
}

impl Value {
    pub fn undefined() -> Self {
        Self::Undefined("".into())
    }

    pub fn object(path: &str, id: usize) -> Self {
        Self::Object(Object { path: path.into(), id })
    }

    pub fn dict<K: Into<Self>>(pairs: impl IntoIterator<Item = (K, Self)>) -> Self {
        let entry = |(key, value): (K, Self)| {
            let key = key.into();
            (key.dict_key(), (key, value))
        };
        Self::Dict(Rc::new(RefCell::new(pairs.into_iter().map(entry).collect())))
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Str(text) = self { Some(text.as_str()) } else { None }
    }

    pub fn as_int(&self) -> Option<i64> {
        match self {
            Self::Int(whole) => Some(*whole),
            Self::Bool(truth) => Some(i64::from(*truth)),
            _ => None,
        }
    }

    pub fn as_float(&self) -> Option<f64> {
        if let Self::Float(number) = self {
            Some(*number)
        } else {
            self.as_int().map(|whole| whole as f64)
        }
    }

    pub fn is_absent(&self) -> bool {
        matches!(self, Self::None | Self::Undefined(_))
    }

    /// The entry of a dict.
    pub fn get(&self, key: &str) -> Option<Self> {
        let Self::Dict(dict) = self else { return None };
        dict.borrow().get(key).map(|(_, value)| value.clone())
    }

    pub fn entries(&self) -> Vec<(Self, Self)> {
        if let Self::Dict(dict) = self {
            dict.borrow().values().cloned().collect()
        } else {
            Vec::new()
        }
    }

    /// The items of a list or a tuple.
    pub fn elements(&self) -> Option<Vec<Self>> {
        match self {
            Self::List(items) => Some(items.borrow().clone()),
            Self::Tuple(items) => Some(items.to_vec()),
            _ => None,
        }
    }

    /// The id of this unknown value, or of the first placeholder in this string.
    pub fn unknown_id(&self) -> Option<u32> {
        match self {
            Self::Unknown(id, _) => Some(*id),
            Self::Str(text) => text.placeholders().next().map(|(id, _)| id),
            _ => None,
        }
    }

    /// Python's truth, or for an unknown value the guess.
    pub fn is_true(&self) -> bool {
        match self {
            Self::Undefined(_) | Self::None => false,
            Self::Bool(truth) | Self::Unknown(_, truth) => *truth,
            Self::Int(whole) => *whole != 0,
            Self::Float(number) => *number != 0.0,
            Self::Macro(_) | Self::Object(_) => true,
            Self::Str(text) => !text.as_str().is_empty(),
            _ => self.len() != Some(0),
        }
    }

    pub fn len(&self) -> Option<usize> {
        match self {
            Self::Undefined(_) => Some(0),
            Self::Str(text) => Some(text.as_str().chars().count()),
            Self::List(items) => Some(items.borrow().len()),
            Self::Tuple(items) => Some(items.len()),
            Self::Dict(dict) => Some(dict.borrow().len()),
            _ => None,
        }
    }

    /// The string under which a dict stores this key.
    pub fn dict_key(&self) -> String {
        match self {
            Self::Str(text) => text.as_str().into(),
            Self::Int(_) | Self::Bool(_) | Self::Float(_) => {
                format!("\0{}", self.as_float().unwrap_or_default())
            }
            Self::Object(object) => format!("\0{} {}", object.path, object.id),
            Self::Unknown(id, _) => format!("\0?{id}"),
            Self::Tuple(items) => items
                .iter()
                .map(|item| {
                    if item.len().is_none() || item.as_str().is_some() {
                        item.dict_key() + "\0"
                    } else {
                        "\0".into()
                    }
                })
                .collect(),
            _ => "\0".into(),
        }
    }

    /// `budget` bounds the work, since shared lists can nest to a vast size.
    pub fn equals(&self, other: &Self, budget: &mut usize) -> bool {
        let Some(left) = budget.checked_sub(1) else { return false };
        *budget = left;
        match (self, other) {
            (Self::Str(a), Self::Str(b)) => a.as_str() == b.as_str(),
            (Self::None, Self::None) | (Self::Undefined(_), Self::Undefined(_)) => true,
            (Self::Object(a), Self::Object(b)) => a == b,
            (Self::Unknown(a, _), Self::Unknown(b, _)) => a == b,
            _ if let (Some(a), Some(b)) = (self.as_float(), other.as_float()) => a == b,
            _ if self.len() != other.len() => false,
            (Self::Dict(a), Self::Dict(b)) => {
                let b = b.borrow();
                a.borrow().iter().all(|(key, (_, ours))| {
                    b.get(key).is_some_and(|(_, theirs)| ours.equals(theirs, budget))
                })
            }
            _ if let (Some(a), Some(b)) = (self.elements(), other.elements()) => {
                *budget = budget.saturating_sub(a.len());
                a.iter().zip(&b).all(|(a, b)| a.equals(b, budget))
            }
            _ => false,
        }
    }

    pub fn bounded_equals(&self, other: &Self) -> bool {
        self.equals(other, &mut 10_000)
    }

    /// Numbers and strings compare, and so do sequences of them.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        let plain = |a: &Self, b: &Self| match (a.as_str(), b.as_str()) {
            (Some(a), Some(b)) => Some(a.cmp(b)),
            _ => a.as_float()?.partial_cmp(&b.as_float()?),
        };
        let (Some(a), Some(b)) = (self.elements(), other.elements()) else {
            return plain(self, other);
        };
        a.iter()
            .zip(&b)
            .map(|(a, b)| plain(a, b))
            .find(|order| *order != Some(Ordering::Equal))
            .unwrap_or(Some(a.len().cmp(&b.len())))
    }
}
