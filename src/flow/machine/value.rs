//! Abstract values. A value is the set of atoms that an expression may evaluate to.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use super::class::Class;
use super::heap::Obj;
use super::modules::Module;
use super::primitives::Primitive;
use super::trace::Trace;
use crate::flow::ir::{At, Expr, Function};
use crate::flow::sym::Sym;
use crate::limits;

/// Comparing this many atoms takes about as long as one interpreter step.
const COMPARISONS: usize = 16;

thread_local!(static WORK: Cell<usize> = const { Cell::new(0) });

/// Returns and resets the steps spent on joining large values. The counter is thread-local because
/// joins have no access to the interpreter.
pub fn take_work() -> usize {
    WORK.take()
}

#[derive(Clone)]
pub enum Atom {
    /// An untracked value, with the name of the library call that produced it, if any.
    Unknown(Option<Sym>),
    Null,
    Bool(bool),
    Int(i64),
    Str(Sym, At),
    Text(Rc<[Part]>),
    Trace(Rc<Trace>),
    Object(Obj),
    /// An error that is returned as a value, like Rust's `Err`.
    Failed(Rc<Value>),
    Function(Rc<Closure>),
    Primitive(&'static Primitive),
    /// A function, and its receiver.
    Bound(Rc<(Value, Value)>),
    Class(Rc<Class>),
    Applied(Rc<Applied>),
    TypeParameter(Sym),
    Module(Rc<Module>),
    Lazy(Rc<Lazy>),
    /// A receiver, whose methods are looked up after this class.
    Super(Rc<(Value, Rc<Class>)>),
    /// Each key of a record of unknown shape.
    EachKey,
    /// Marks a cell that may not have been set.
    Unset,
    /// Marks a cell that was deleted.
    Gone,
    /// Marks a value that exceeded the size limit and lost some atoms.
    Overflow,
}

#[derive(Clone)]
pub enum Part {
    Known(Sym, At),
    Hole(Value),
}

pub struct Closure {
    pub function: Arc<Function>,
    pub scope: Obj,
    pub module: Rc<Module>,
    /// The function that this one wraps, as declared by `functools.wraps`.
    pub wraps: RefCell<Value>,
    /// For a model, the name that it was found under.
    pub called: Option<Sym>,
}

pub struct Applied {
    pub form: Form,
    pub arguments: Vec<Value>,
}

#[derive(Clone)]
pub enum Form {
    List,
    Map,
    Tuple,
    /// `Annotated[T, …]`: the first argument is the type, and the others are metadata.
    Noted,
    Of(Value),
}

pub struct Lazy {
    pub expr: Arc<Expr>,
    pub scope: Obj,
    pub module: Rc<Module>,
    /// `None` before evaluation, and `Value::Nothing` during it.
    pub value: RefCell<Option<Value>>,
}

/// A set of possible atoms. The empty set means that no execution reaches this point.
#[derive(Clone, Default)]
pub enum Value {
    #[default]
    Nothing,
    One(Atom),
    Many(Rc<Vec<Atom>>),
}

impl Atom {
    /// Whether it is a function that is declared without a body, as in a trait.
    pub fn is_bodiless(&self) -> bool {
        matches!(self, Self::Function(closure) if closure.function.body.is_none())
    }

    /// The address of an atom that is compared by identity.
    pub fn identity(&self) -> Option<usize> {
        Some(match self {
            Self::Object(object) => object.id(),
            Self::Function(closure) => Rc::as_ptr(closure) as usize,
            Self::Primitive(primitive) => std::ptr::from_ref(*primitive) as usize,
            Self::Class(class) => Rc::as_ptr(class) as usize,
            Self::Module(module) => Rc::as_ptr(module) as usize,
            Self::Lazy(lazy) => Rc::as_ptr(lazy) as usize,
            Self::Applied(applied) => Rc::as_ptr(applied) as usize,
            Self::Super(parts) => Rc::as_ptr(parts) as usize,
            _ => return None,
        })
    }

    pub fn same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Trace(a), Self::Trace(b)) => a.same(b),
            (Self::Object(a), Self::Object(b)) => a.id() == b.id(),
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Str(a, _), Self::Str(b, _))
            | (Self::TypeParameter(a), Self::TypeParameter(b)) => a == b,
            (Self::Text(a), Self::Text(b)) => {
                let same = |pair| match pair {
                    (&Part::Known(a, _), &Part::Known(b, _)) => a == b,
                    (Part::Hole(a), Part::Hole(b)) => a.same(b),
                    _ => false,
                };
                Rc::ptr_eq(a, b) || a.len() == b.len() && a.iter().zip(b.iter()).all(same)
            }
            (Self::Failed(a), Self::Failed(b)) => a.same(b),
            (Self::Bound(a), Self::Bound(b)) => a.0.same(&b.0) && a.1.same(&b.1),
            _ => {
                std::mem::discriminant(self) == std::mem::discriminant(other)
                    && self.identity() == other.identity()
            }
        }
    }

    fn is_text(&self) -> bool {
        matches!(self, Self::Str(..) | Self::Text(_))
    }
}

impl From<Atom> for Value {
    fn from(atom: Atom) -> Self {
        Self::One(atom)
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self::One(Atom::Bool(truth))
    }
}

impl From<Obj> for Value {
    fn from(object: Obj) -> Self {
        Self::One(Atom::Object(object))
    }
}

impl From<Sym> for Value {
    fn from(text: Sym) -> Self {
        Self::One(Atom::Str(text, At::NOWHERE))
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Sym::new(text).into()
    }
}

impl From<Rc<Class>> for Value {
    fn from(class: Rc<Class>) -> Self {
        Self::One(Atom::Class(class))
    }
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        values.into_iter().fold(Self::Nothing, |all, value| all.or(value.into()))
    }
}

impl Value {
    pub const UNKNOWN: Self = Self::One(Atom::Unknown(None));
    pub const NULL: Self = Self::One(Atom::Null);
    pub const UNSET: Self = Self::One(Atom::Unset);

    pub fn atoms(&self) -> &[Atom] {
        match self {
            Self::Nothing => &[],
            Self::One(atom) => std::slice::from_ref(atom),
            Self::Many(atoms) => atoms,
        }
    }

    pub fn is_nothing(&self) -> bool {
        matches!(self, Self::Nothing)
    }

    pub fn has(&self, test: impl Fn(&Atom) -> bool) -> bool {
        self.atoms().iter().any(test)
    }

    pub fn has_unknown(&self) -> bool {
        self.has(|atom| matches!(atom, Atom::Unknown(_)))
    }

    pub fn may_be_unset(&self) -> bool {
        self.has(|atom| matches!(atom, Atom::Unset))
    }

    pub fn only(&self, keep: impl Fn(&Atom) -> bool) -> Self {
        if self.atoms().iter().all(&keep) {
            return self.clone();
        }
        let mut kept: Vec<_> = self.atoms().iter().filter(|atom| keep(atom)).cloned().collect();
        match kept.len() {
            0 => Self::Nothing,
            1 => Self::One(kept.swap_remove(0)),
            _ => Self::Many(kept.into()),
        }
    }

    /// The value without the `Unset` and `Deleted` markers.
    #[inline]
    pub fn held(&self) -> Self {
        match self {
            Self::One(Atom::Unset | Atom::Gone) => return Self::Nothing,
            Self::One(atom) => return Self::One(atom.clone()),
            _ => {}
        }
        self.only(|atom| !matches!(atom, Atom::Unset | Atom::Gone))
    }

    /// The atoms that are neither null nor an error.
    pub fn present(&self) -> Self {
        self.only(|atom| !matches!(atom, Atom::Null | Atom::Failed(_)))
    }

    pub fn or_unknown(self) -> Self {
        if self.is_nothing() { Self::UNKNOWN } else { self }
    }

    pub fn objects(&self) -> impl Iterator<Item = &Obj> {
        self.atoms()
            .iter()
            .filter_map(|atom| if let Atom::Object(it) = atom { Some(it) } else { None })
    }

    pub fn traces(&self) -> impl Iterator<Item = &Rc<Trace>> {
        self.atoms()
            .iter()
            .filter_map(|atom| if let Atom::Trace(it) = atom { Some(it) } else { None })
    }

    pub fn strings(&self) -> impl Iterator<Item = Sym> {
        self.atoms()
            .iter()
            .filter_map(|atom| if let Atom::Str(it, _) = atom { Some(*it) } else { None })
    }

    pub fn string(&self) -> Option<Sym> {
        self.strings().next()
    }

    pub fn same(&self, other: &Self) -> bool {
        let ours = self.atoms();
        let theirs = other.atoms();
        ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| a.same(b))
    }

    pub fn or(mut self, other: Self) -> Self {
        if self.is_nothing() {
            return other;
        }
        self.join(&other);
        self
    }

    pub fn join(&mut self, other: &Self) {
        match (&*self, other) {
            (Self::Nothing, _) => *self = other.clone(),
            (Self::Many(a), Self::Many(b)) if Rc::ptr_eq(a, b) => {}
            _ => {
                for atom in other.atoms() {
                    self.add(atom);
                }
            }
        }
    }

    pub fn add(&mut self, atom: &Atom) {
        if self.atoms().len() >= COMPARISONS {
            WORK.set(WORK.get() + self.atoms().len() / COMPARISONS);
        }
        let mut alike = 0;
        for (index, own) in self.atoms().iter().enumerate() {
            match (own, atom) {
                (Atom::Trace(old), Atom::Trace(new)) if old.same(new) => {
                    if new.way.class > old.way.class {
                        self.atoms_mut()[index] = atom.clone();
                    }
                    return;
                }
                (Atom::Failed(old), Atom::Failed(new)) => {
                    let both = Value::clone(old).or(Value::clone(new));
                    return self.atoms_mut()[index] = Atom::Failed(both.into());
                }
                (Atom::Object(old), Atom::Object(new)) if old.is_twin_of(new) => return,
                _ if own.same(atom) => return,
                _ => {}
            }
            let is_alike = std::mem::discriminant(own) == std::mem::discriminant(atom);
            alike += usize::from(is_alike || own.is_text() && atom.is_text());
        }
        match atom {
            Atom::Int(_) if alike >= limits::VALUE_TEXTS => self.add(&Atom::Unknown(None)),
            Atom::Str(..) | Atom::Text(_) if alike >= limits::VALUE_TEXTS => self.blur(atom),
            Atom::Trace(_) if alike >= limits::VALUE_SOURCES => self.add(&Atom::Overflow),
            Atom::Trace(_) | Atom::Lazy(_) => self.push(atom),
            _ if alike >= limits::VALUE_OBJECTS => self.add(&Atom::Overflow),
            _ => self.push(atom),
        }
    }

    /// Adds an unknown atom and the values in a text's placeholders, but not the text itself.
    pub fn blur(&mut self, text: &Atom) {
        self.add(&Atom::Unknown(None));
        let parts = if let Atom::Text(parts) = text { &parts[..] } else { &[] };
        for part in parts {
            if let Part::Hole(value) = part {
                self.join(value);
            }
        }
    }

    fn push(&mut self, atom: &Atom) {
        match self {
            Self::Nothing => *self = Self::One(atom.clone()),
            Self::One(first) => *self = Self::Many(vec![first.clone(), atom.clone()].into()),
            Self::Many(atoms) => Rc::make_mut(atoms).push(atom.clone()),
        }
    }

    fn atoms_mut(&mut self) -> &mut [Atom] {
        match self {
            Self::Nothing => &mut [],
            Self::One(atom) => std::slice::from_mut(atom),
            Self::Many(atoms) => &mut Rc::make_mut(atoms)[..],
        }
    }
}
