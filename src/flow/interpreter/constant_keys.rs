//! The keys of a map that are constants but no names: a class, or a tuple of constants. Registries use them.

use rustc_hash::FxHashMap;

use super::Interpreter;
use super::heap::{CellKey, ObjectRef};
use super::lists::{is_exact, slots};
use super::value::{Atom, Value};
use crate::flow::sym::Sym;

const MAX_PARTS: usize = 8;

#[derive(Clone)]
enum ConstantKey {
    Class(Atom),
    Tuple(Vec<Value>),
}

/// By the text that stands for each in a [`CellKey::Constant`].
#[derive(Default)]
pub struct ConstantKeys(FxHashMap<Sym, ConstantKey>);

/// A text that no other constant has.
fn text_of(atom: &Atom) -> Option<String> {
    match atom {
        Atom::Str(text, _) => Some(format!("{:?}", text.text())),
        Atom::Int(number) => Some(number.to_string()),
        Atom::Bool(truth) => Some(truth.to_string()),
        Atom::Null => Some("null".into()),
        Atom::Class(class) => match &class.definition {
            Some(own) => own.members.is_global.then(|| format!("class {}", own.members.id())),
            None => class.is_known.then(|| format!("class {}", class.name)),
        },
        _ => None,
    }
}

impl Interpreter {
    fn parts_of_tuple(&self, key: &Atom) -> Option<Vec<Value>> {
        let Atom::Object(tuple) = key else { return None };
        let is_tuple = tuple.class.is_subclass_of(&self.libraries.tuple)
            && tuple.length() as usize <= MAX_PARTS;
        let all = is_tuple.then(|| slots(tuple)).filter(|all| is_exact(all))?;
        Some(all.into_iter().map(|(part, _)| part).collect())
    }

    /// The cell of a key, if it is such a constant.
    pub fn constant_cell(&mut self, key: &Atom) -> Option<CellKey> {
        let (text, constant) = if let Atom::Class(_) = key {
            (text_of(key)?, ConstantKey::Class(key.clone()))
        } else {
            let parts = self.parts_of_tuple(key)?;
            let text =
                |part: &Value| if let Value::One(only) = part { text_of(only) } else { None };
            let texts: Vec<_> = parts.iter().map(text).collect::<Option<_>>()?;
            (format!("({})", texts.join(", ")), ConstantKey::Tuple(parts))
        };
        let text = Sym::new(&text);
        self.constant_keys.0.entry(text).or_insert(constant);
        Some(CellKey::Constant(text))
    }

    pub fn constant_key(&mut self, text: Sym) -> Value {
        match self.constant_keys.0.get(&text).cloned() {
            Some(ConstantKey::Class(class)) => class.into(),
            Some(ConstantKey::Tuple(parts)) => self.new_tuple(parts),
            None => Value::UNKNOWN,
        }
    }

    /// Whether the key of an entry may be this constant.
    pub fn may_be_same_key(&mut self, key: &Value, constant: &Atom) -> bool {
        let wanted = self.constant_cell(constant);
        key.atoms().iter().any(|own| match own {
            Atom::Str(..) | Atom::Int(_) => false,
            _ => self.constant_cell(own).is_none_or(|cell| Some(cell) == wanted),
        })
    }

    /// The entries that a class or a tuple may select, although some of a tuple's parts are not known. `None` for any
    /// other key.
    pub fn entries_for(&mut self, map: &ObjectRef, key: &Atom) -> Option<Vec<Value>> {
        if let Some(cell) = self.constant_cell(key) {
            return Some(vec![map.held(cell)]);
        }
        let parts = self.parts_of_tuple(key)?;
        let may_match = |key: &CellKey| match key {
            CellKey::Constant(text)
                if let Some(ConstantKey::Tuple(own)) = self.constant_keys.0.get(text) =>
            {
                own.len() == parts.len()
                    && own.iter().zip(&parts).all(|(a, b)| self.equal(a, b) != Some(false))
            }
            _ => false,
        };
        Some(
            map.peek()
                .iter()
                .filter(|(key, _)| may_match(key))
                .map(|(_, value)| value.if_set())
                .collect(),
        )
    }
}
