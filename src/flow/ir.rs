//! The one form into which every language is lowered. Everything in it is an expression.

use std::ops::Range;
use std::sync::Arc;

use super::sym::Sym;

/// Some bytes of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct At {
    pub file: u32,
    pub start: u32,
    pub end: u32,
}

impl At {
    /// In a model, which is never cited.
    pub const NOWHERE: Self = Self { file: u32::MAX, start: 0, end: 0 };

    pub fn is_real(self) -> bool {
        self.file != u32::MAX
    }
}

/// A lowered file.
#[derive(Default)]
pub struct Module {
    pub body: Vec<Expr>,
    /// What it runs when it is started as a program.
    pub main: Vec<Expr>,
    /// Its string literals, in order, which evidence leaves out.
    pub literals: Vec<Range<u32>>,
    pub faults: Vec<Fault>,
    /// Where the tests start that were left out at its end.
    pub tests: Option<At>,
    /// The libraries that it imports, each with as much of its path as is written.
    pub imports: Vec<(String, At)>,
    /// The full names of the classes at its top, where other files name those and not the file.
    pub classes: Vec<String>,
    /// Members and globals that are set again after they were made.
    pub reassigned: Vec<Sym>,
    /// The names of what it calls or passes on.
    pub used: Vec<Sym>,
}

/// A function or a statement that was left out.
pub struct Fault {
    pub at: At,
    /// All that it costs.
    pub lost: Range<usize>,
    pub is_too_deep: bool,
}

#[derive(Default)]
pub enum Expr {
    #[default]
    Unknown,
    Null,
    Bool(bool),
    Int(i64),
    Str(Sym, At),
    /// Its parts, each as text.
    Text(Vec<Expr>, At),
    Name(Sym),
    /// A module by its path, from this many folders up, or with 0 from the top.
    Module(usize, Vec<Sym>),
    TypeParameter(Sym),
    /// A generic type or function, with its type arguments.
    Applied(Box<Expr>, Vec<Expr>),
    Member(Box<Expr>, Sym, At),
    Index(Box<Expr>, Box<Expr>, At),
    Call(Box<Call>),
    List(Vec<Item>),
    Tuple(Vec<Item>),
    Map(Vec<Item>),
    Record(Box<Expr>, Vec<Item>, At),
    Operate(Operator, Vec<Expr>, At),
    Function(Arc<Function>),
    Class(Arc<Class>),
    Extend(Arc<Extension>),
    /// A module inside this one, with its body or else the path of its file.
    Namespace(Sym, Option<Vec<Expr>>, Option<Sym>),
    /// Worked out when it is first read.
    Lazy(Arc<Expr>),
    /// Brings all members of a module into sight.
    Glob(Arc<Expr>),
    Block(Vec<Expr>),
    /// Its names are its own.
    Scoped(Box<Expr>),
    Assign(Box<Pattern>, Box<Expr>),
    /// Binds what fits, and says whether it does.
    Matches(Box<Pattern>, Box<Expr>),
    /// A value, and the type that it is declared to have.
    Typed(Box<Expr>, Box<Expr>),
    /// Conditions with their results. With none true, the last.
    If(Vec<(Expr, Expr)>, Box<Expr>),
    Loop(Box<Loop>),
    Try(Box<Try>),
    Return(Box<Expr>),
    Break(Box<Expr>),
    Continue,
    Raise(Box<Expr>),
    Yield(Box<Item>),
    /// Returns what failed, and gives the rest.
    Propagate(Box<Expr>),
    Delete(Box<Pattern>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    And,
    Or,
    Not,
    Equal,
    /// The same thing, where `Equal` may be overloaded.
    Is,
    In,
    Compare,
    Add,
    /// `Add`, which changes a list or a map in place.
    Grow,
    Subtract,
    Divide,
    Modulo,
    Union,
    Slice,
    Cast,
    /// The only instance of a class that has no fields. Anything else stays as it is.
    Unit,
    Other,
}

/// An argument, or an entry of a literal.
pub enum Item {
    Plain(Expr),
    Named(Sym, Expr),
    Keyed(Expr, Expr),
    /// Each element of it.
    Spread(Expr),
    /// Each member of it.
    Merge(Expr),
}

pub struct Call {
    pub callee: Expr,
    pub arguments: Vec<Item>,
    pub at: At,
    /// Nothing uses its result, so it is there for what else it does.
    pub is_discarded: bool,
    /// The positions of the arguments that it is allowed to replace.
    pub lent: Vec<usize>,
}

pub enum Pattern {
    Any,
    Name(Sym),
    /// A name of an enclosing function.
    Outer(Sym),
    Global(Sym),
    /// A name that may mean several things at once, such as a module and a function.
    Also(Sym),
    Member(Expr, Sym, At),
    Index(Expr, Expr, At),
    /// With the place of the one that takes all the rest.
    Sequence(Vec<Pattern>, Option<usize>),
    /// An instance of a class, by the names or positions of its members.
    Instance(Expr, Vec<(Expr, Pattern)>),
    Present(Box<Pattern>),
    Failed(Box<Pattern>),
    Equals(Expr),
    Either(Vec<Pattern>),
    All(Vec<Pattern>),
}

pub struct Loop {
    /// Without one, it runs while its body does not break.
    pub over: Option<(Pattern, Expr)>,
    pub body: Expr,
    /// One round leaves a variable for the next to read.
    pub carries: bool,
}

pub struct Try {
    pub body: Expr,
    /// The class that each catches, and what it calls the error.
    pub handlers: Vec<(Expr, Pattern, Expr)>,
    pub finally: Expr,
}

pub struct Function {
    /// `None` for a closure.
    pub name: Option<Sym>,
    pub generics: Vec<Sym>,
    pub parameters: Vec<Parameter>,
    pub returns: Option<Expr>,
    /// `None` if it is only declared.
    pub body: Option<Expr>,
    pub decorators: Vec<Expr>,
    pub yields: bool,
    /// The members of its receiver, and the globals, that it sets.
    pub sets: Vec<Sym>,
    pub sets_globals: bool,
    pub at: At,
}

pub struct Parameter {
    pub name: Sym,
    pub pattern: Pattern,
    pub takes: Takes,
    pub declared: Option<Expr>,
    pub default: Option<Expr>,
    /// What it is set to is what the caller's variable holds afterwards.
    pub is_lent: bool,
    pub at: At,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Takes {
    One,
    Named,
    Rest,
    NamedRest,
}

/// What a member of a class is given when it is looked up.
#[derive(Clone, Copy, PartialEq)]
pub enum Binding {
    Instance,
    Class,
    Static,
    /// The instance, and it is called at once.
    Property,
}

pub struct Class {
    pub name: Sym,
    pub generics: Vec<Sym>,
    /// Named items are options, not classes.
    pub bases: Vec<Item>,
    pub fields: Vec<Field>,
    pub body: Vec<Expr>,
    /// For the members that do not take an instance.
    pub bindings: Vec<(Sym, Binding)>,
    pub decorators: Vec<Expr>,
    pub sort: Sort,
    pub at: At,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Sort {
    Plain,
    /// Only other classes have instances of it.
    Interface,
    /// One of the forms of the class in whose body it stands.
    Variant,
}

pub struct Field {
    /// A position is named by its digits.
    pub name: Sym,
    pub declared: Expr,
    pub options: Vec<Item>,
    pub at: At,
}

/// Members that are added to a class from outside it.
pub struct Extension {
    pub target: Expr,
    pub interface: Option<Expr>,
    pub body: Vec<Expr>,
    pub bindings: Vec<(Sym, Binding)>,
}

impl Expr {
    pub fn call(callee: Self, arguments: Vec<Item>, at: At) -> Self {
        Self::Call(Box::new(Call { callee, arguments, at, is_discarded: false, lent: Vec::new() }))
    }

    pub fn member(self, name: Sym, at: At) -> Self {
        Self::Member(Box::new(self), name, at)
    }

    /// The rest of a path, whose steps are not cited.
    pub fn along(self, path: impl IntoIterator<Item = Sym>) -> Self {
        path.into_iter().fold(self, |holder, name| holder.member(name, At::NOWHERE))
    }

    pub fn assign(pattern: Pattern, value: Self) -> Self {
        Self::Assign(Box::new(pattern), Box::new(value))
    }

    pub fn lazy(self) -> Self {
        Self::Lazy(Arc::new(self))
    }

    pub fn not(self) -> Self {
        Self::Operate(Operator::Not, vec![self], At::NOWHERE)
    }

    pub fn when(condition: Self, then: Self, otherwise: Self) -> Self {
        Self::If(vec![(condition, then)], Box::new(otherwise))
    }

    /// As a statement, whose value nothing uses.
    pub fn discarded(mut self) -> Self {
        let mut inner = &mut self;
        while let Self::Propagate(within) = inner {
            inner = within;
        }
        if let Self::Call(call) = inner {
            call.is_discarded = true;
        }
        self
    }
}

impl Function {
    pub fn closure(parameters: Vec<Parameter>, body: Expr, at: At) -> Self {
        Self {
            name: None,
            generics: Vec::new(),
            parameters,
            returns: None,
            body: Some(body),
            decorators: Vec::new(),
            yields: false,
            sets: Vec::new(),
            sets_globals: false,
            at,
        }
    }
}

impl Parameter {
    pub fn named(name: Sym, at: At) -> Self {
        let pattern = Pattern::Name(name);
        Self { name, pattern, takes: Takes::One, declared: None, default: None, is_lent: false, at }
    }
}
