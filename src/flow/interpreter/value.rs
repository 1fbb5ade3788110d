//! Abstract values. A value is the set of atoms that an expression may evaluate to.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use smallvec::SmallVec;

use super::class::RuntimeClass;
use super::heap::ObjectRef;
use super::modules::RuntimeModule;
use super::primitives::Primitive;
use super::tracked::TrackedValue;
use crate::flow::ir::{Expr, Function, Span};
use crate::flow::sym::Sym;
use crate::limits;

/// Comparing this many atoms takes about as long as one interpreter step.
const COMPARISONS_PER_STEP: usize = 16;

thread_local!(static WORK: Cell<usize> = const { Cell::new(0) });

/// Returns and resets the steps spent on joining large values. The counter is thread-local because
/// joins have no access to the interpreter.
#[inline]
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
    /// Only as it is written. Arithmetic on it gives an unknown value.
    Float(f64),
    Str(Sym, Span),
    Concat(Rc<[TextPart]>),
    Tracked(Rc<TrackedValue>),
    Object(ObjectRef),
    /// An error that is returned as a value, like Rust's `Err`.
    Err(Rc<Value>),
    Function(Rc<Closure>),
    Primitive(&'static Primitive),
    /// A function, and its receiver.
    BoundMethod(Rc<(Value, Value)>),
    Class(Rc<RuntimeClass>),
    Generic(Rc<GenericType>),
    TypeParameter(Sym),
    Module(Rc<RuntimeModule>),
    Lazy(Rc<Lazy>),
    /// A receiver, whose methods are looked up after this class.
    Super(Rc<(Value, Rc<RuntimeClass>)>),
    /// Each key of a record of unknown shape.
    EachKey,
    /// Marks a cell that may not have been set.
    Unset,
    /// Marks a cell that was deleted.
    Deleted,
    /// Marks a value that exceeded the size limit and lost some atoms.
    Overflow,
}

#[derive(Clone)]
pub enum TextPart {
    Literal(Sym, Span),
    Placeholder(Value),
}

pub struct Closure {
    pub function: Arc<Function>,
    pub scope: ObjectRef,
    pub module: Rc<RuntimeModule>,
    /// The function that this one wraps, as declared by `functools.wraps`.
    pub wraps: RefCell<Value>,
    /// For a model, the name that it was found under.
    pub model_name: Option<Sym>,
}

pub struct GenericType {
    pub kind: GenericKind,
    pub arguments: Vec<Value>,
}

#[derive(Clone)]
pub enum GenericKind {
    List,
    Map,
    Tuple,
    /// `Annotated[T, …]`: the first argument is the type, and the others are metadata.
    Annotated,
    Other(Value),
}

pub struct Lazy {
    pub expr: Arc<Expr>,
    pub scope: ObjectRef,
    pub module: Rc<RuntimeModule>,
    /// `None` before evaluation, and `Value::Nothing` during it.
    pub value: RefCell<Option<Value>>,
}

/// Most unions are small, and then take one allocation.
type Atoms = SmallVec<[Atom; 4]>;

/// A set of possible atoms. The empty set means that no execution reaches this point.
#[derive(Clone, Default)]
pub enum Value {
    #[default]
    Nothing,
    One(Atom),
    Many(Rc<Atoms>),
}

impl Atom {
    /// Whether it is a function that is declared without a body, as in a trait.
    pub fn is_abstract(&self) -> bool {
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
            Self::Generic(applied) => Rc::as_ptr(applied) as usize,
            Self::Super(parts) => Rc::as_ptr(parts) as usize,
            _ => return None,
        })
    }

    #[inline]
    pub fn same_as(&self, other: &Self) -> bool {
        match (self, other) {
            _ if std::mem::discriminant(self) != std::mem::discriminant(other) => false,
            (Self::Object(a), Self::Object(b)) => a.is(b),
            (Self::Str(a, _), Self::Str(b, _)) => a == b,
            (Self::Unknown(_) | Self::Null | Self::Unset, _) => true,
            _ => self.same_as_alike(other),
        }
    }

    fn same_as_alike(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Tracked(a), Self::Tracked(b)) => a.same_as(b),
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a.to_bits() == b.to_bits(),
            (Self::TypeParameter(a), Self::TypeParameter(b)) => a == b,
            (Self::Concat(a), Self::Concat(b)) => {
                let same = |pair| match pair {
                    (&TextPart::Literal(a, _), &TextPart::Literal(b, _)) => a == b,
                    (TextPart::Placeholder(a), TextPart::Placeholder(b)) => a.same_as(b),
                    _ => false,
                };
                Rc::ptr_eq(a, b) || a.len() == b.len() && a.iter().zip(b.iter()).all(same)
            }
            (Self::Err(a), Self::Err(b)) => a.same_as(b),
            (Self::BoundMethod(a), Self::BoundMethod(b)) => a.0.same_as(&b.0) && a.1.same_as(&b.1),
            _ => self.identity() == other.identity(),
        }
    }

    fn is_text(&self) -> bool {
        matches!(self, Self::Str(..) | Self::Concat(_))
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

impl From<ObjectRef> for Value {
    fn from(object: ObjectRef) -> Self {
        Self::One(Atom::Object(object))
    }
}

impl From<Sym> for Value {
    fn from(text: Sym) -> Self {
        Self::One(Atom::Str(text, Span::NOWHERE))
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Sym::new(text).into()
    }
}

impl From<Rc<RuntimeClass>> for Value {
    fn from(class: Rc<RuntimeClass>) -> Self {
        Self::One(Atom::Class(class))
    }
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        let mut all = Self::Nothing;
        for value in values {
            if all.is_nothing() { all = value.into() } else { all.join(&value.into()) }
        }
        all
    }
}

impl Value {
    pub const UNKNOWN: Self = Self::One(Atom::Unknown(None));
    pub const NULL: Self = Self::One(Atom::Null);
    pub const UNSET: Self = Self::One(Atom::Unset);

    #[inline]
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

    pub fn any(&self, test: impl Fn(&Atom) -> bool) -> bool {
        self.atoms().iter().any(test)
    }

    pub fn has_unknown(&self) -> bool {
        self.any(|atom| matches!(atom, Atom::Unknown(_)))
    }

    /// Whether a cell with this value is sure to be set.
    pub fn is_set(&self) -> bool {
        !self.any(|atom| matches!(atom, Atom::Unset | Atom::Deleted))
    }

    pub fn may_be_unset(&self) -> bool {
        self.any(|atom| matches!(atom, Atom::Unset))
    }

    pub fn filter(&self, keep: impl Fn(&Atom) -> bool) -> Self {
        let atoms = self.atoms();
        let Some(dropped) = atoms.iter().position(|atom| !keep(atom)) else { return self.clone() };
        let mut kept =
            atoms[..dropped].iter().chain(atoms[dropped + 1..].iter().filter(|atom| keep(atom)));
        let Some(first) = kept.next() else { return Self::Nothing };
        let Some(second) = kept.next() else { return Self::One(first.clone()) };
        let mut all = Atoms::with_capacity(atoms.len() - 1);
        all.extend([first.clone(), second.clone()]);
        for atom in kept {
            all.push(atom.clone());
        }
        Self::Many(all.into())
    }

    /// Changes each atom, in a way that keeps different ones different.
    pub fn map_distinct(&self, mut change: impl FnMut(&Atom) -> Atom) -> Self {
        match self {
            Self::Nothing => Self::Nothing,
            Self::One(atom) => Self::One(change(atom)),
            Self::Many(atoms) => Self::Many(Rc::new(atoms.iter().map(change).collect())),
        }
    }

    /// The value without the `Unset` and `Deleted` markers.
    #[inline]
    pub fn if_set(&self) -> Self {
        match self {
            Self::One(Atom::Unset | Atom::Deleted) => return Self::Nothing,
            Self::One(atom) => return Self::One(atom.clone()),
            _ => {}
        }
        self.filter(|atom| !matches!(atom, Atom::Unset | Atom::Deleted))
    }

    /// The atoms that are neither null nor an error.
    pub fn without_null_or_err(&self) -> Self {
        self.filter(|atom| !matches!(atom, Atom::Null | Atom::Err(_)))
    }

    pub fn or_unknown(self) -> Self {
        if self.is_nothing() { Self::UNKNOWN } else { self }
    }

    pub fn objects(&self) -> impl Iterator<Item = &ObjectRef> {
        self.atoms()
            .iter()
            .filter_map(|atom| if let Atom::Object(it) = atom { Some(it) } else { None })
    }

    pub fn tracked(&self) -> impl Iterator<Item = &Rc<TrackedValue>> {
        self.atoms()
            .iter()
            .filter_map(|atom| if let Atom::Tracked(it) = atom { Some(it) } else { None })
    }

    pub fn strings(&self) -> impl Iterator<Item = Sym> {
        self.atoms()
            .iter()
            .filter_map(|atom| if let Atom::Str(it, _) = atom { Some(*it) } else { None })
    }

    pub fn string(&self) -> Option<Sym> {
        self.strings().next()
    }

    pub fn same_as(&self, other: &Self) -> bool {
        let ours = self.atoms();
        let theirs = other.atoms();
        ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| a.same_as(b))
    }

    #[inline]
    pub fn union(mut self, other: Self) -> Self {
        if self.is_nothing() {
            return other;
        }
        self.join(&other);
        self
    }

    #[inline]
    pub fn join(&mut self, other: &Self) {
        match (&*self, other) {
            (_, Self::Nothing) => {}
            (Self::Nothing, _) => *self = other.clone(),
            (_, Self::One(atom)) => self.add(atom),
            (_, Self::Many(atoms)) => self.add_all(atoms),
        }
    }

    fn add_all(&mut self, atoms: &[Atom]) {
        if std::ptr::eq(self.atoms(), atoms) {
            return;
        }
        for (position, atom) in atoms.iter().enumerate() {
            // The branches of a condition mostly leave a value as it was.
            let is_there = match (self.atoms().get(position), atom) {
                (Some(Atom::Tracked(old)), Atom::Tracked(new)) => Rc::ptr_eq(old, new),
                (Some(Atom::Object(old)), Atom::Object(new)) => old.is(new),
                _ => false,
            };
            if is_there { self.count_search() } else { self.add(atom) }
        }
    }

    fn count_search(&self) {
        if self.atoms().len() >= COMPARISONS_PER_STEP {
            WORK.set(WORK.get() + self.atoms().len() / COMPARISONS_PER_STEP);
        }
    }

    pub fn add(&mut self, atom: &Atom) {
        self.count_search();
        let atoms = self.atoms();
        match atom {
            Atom::Tracked(new) => {
                let path = new.access_path;
                let is_same = |own: &Atom| matches!(own, Atom::Tracked(old) if old.access_path == path && old.same_as(new));
                if let Some(position) = atoms.iter().position(is_same) {
                    if matches!(&atoms[position], Atom::Tracked(old) if new.kind.class > old.kind.class)
                    {
                        self.atoms_mut()[position] = atom.clone();
                    }
                    return;
                }
            }
            Atom::Object(new) => {
                let may_have_twin = new.class.definition.is_some() && !new.is_global;
                let is_same = |own: &Atom| matches!(own, Atom::Object(old) if old.is(new) || may_have_twin && old.is_twin_of(new));
                if atoms.iter().any(is_same) {
                    return;
                }
            }
            Atom::Err(new) => {
                if let Some(position) = atoms.iter().position(|own| matches!(own, Atom::Err(_)))
                    && let Atom::Err(old) = &atoms[position]
                {
                    let both = Value::clone(old).union(Value::clone(new));
                    return self.atoms_mut()[position] = Atom::Err(both.into());
                }
            }
            // An unknown value that can say where it came from must not hide behind one that cannot.
            Atom::Unknown(Some(_))
                if let Some(position) =
                    atoms.iter().position(|own| matches!(own, Atom::Unknown(None))) =>
            {
                return self.atoms_mut()[position] = atom.clone();
            }
            _ if atoms.iter().any(|own| own.same_as(atom)) => return,
            _ => {}
        }
        let has_alike = |most: usize| {
            let is_alike = |own: &&Atom| {
                std::mem::discriminant(*own) == std::mem::discriminant(atom)
                    || own.is_text() && atom.is_text()
            };
            atoms.len() >= most && atoms.iter().filter(is_alike).count() >= most
        };
        match atom {
            Atom::Int(_) | Atom::Float(_) if has_alike(limits::VALUE_STRINGS) => {
                self.add(&Atom::Unknown(None))
            }
            Atom::Str(..) | Atom::Concat(_) if has_alike(limits::VALUE_STRINGS) => {
                self.add_text_sources(atom)
            }
            Atom::Tracked(_) if has_alike(limits::VALUE_SOURCES) => self.add(&Atom::Overflow),
            Atom::Tracked(_) | Atom::Lazy(_) => self.push(atom),
            _ if has_alike(limits::VALUE_OBJECTS) => self.add(&Atom::Overflow),
            _ => self.push(atom),
        }
    }

    /// Adds an unknown atom and the values in a text's placeholders, but not the text itself.
    pub fn add_text_sources(&mut self, text: &Atom) {
        self.add(&Atom::Unknown(None));
        let parts = if let Atom::Concat(parts) = text { &parts[..] } else { &[] };
        for part in parts {
            if let TextPart::Placeholder(value) = part {
                self.join(value);
            }
        }
    }

    fn push(&mut self, atom: &Atom) {
        if let Self::Many(atoms) = self
            && let Some(atoms) = Rc::get_mut(atoms)
        {
            return atoms.push(atom.clone());
        } else if self.is_nothing() {
            return *self = Self::One(atom.clone());
        }
        let mut all = Atoms::with_capacity((self.atoms().len() + 1).next_multiple_of(4));
        all.extend(self.atoms().iter().cloned());
        all.push(atom.clone());
        *self = Self::Many(all.into());
    }

    fn atoms_mut(&mut self) -> &mut [Atom] {
        match self {
            Self::Nothing => &mut [],
            Self::One(atom) => std::slice::from_mut(atom),
            Self::Many(atoms) => &mut Rc::make_mut(atoms)[..],
        }
    }
}
