//! The intermediate representation (IR) to which every language is lowered. Every node is an
//! expression.

use std::ops::Range;
use std::sync::Arc;

use super::sym::Sym;

/// A byte range in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub file: u32,
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// The span of model code and generated code, which never appears in evidence.
    pub const NOWHERE: Self = Self { file: u32::MAX, start: 0, end: 0 };

    pub const fn start_of(file: u32) -> Self {
        Self { file, start: 0, end: 0 }
    }

    pub fn is_in_source(self) -> bool {
        self.file != u32::MAX
    }
}

/// A lowered file.
#[derive(Default)]
pub struct Module {
    pub body: Vec<Expr>,
    /// The statements that run only when the file is started as a program.
    pub main: Vec<Expr>,
    /// The string literals, in source order, so that evidence can redact them.
    pub literals: Vec<Range<u32>>,
    pub skipped: Vec<SkippedCode>,
    /// The start of the trailing test module, if one was skipped.
    pub tests_start: Option<Span>,
    /// The imported libraries, each with as much of its path as is written.
    pub imports: Vec<(String, Span)>,
    /// The qualified names of the top-level classes, in languages that import classes and not
    /// files.
    pub classes: Vec<String>,
    /// Members and globals that are assigned after their initialization.
    pub reassigned: Vec<Sym>,
    /// The names that the file calls or refers to.
    pub used_names: Vec<Sym>,
}

/// A function or a statement that was skipped, because of a syntax error or deep nesting.
pub struct SkippedCode {
    pub at: Span,
    /// The bytes that were skipped.
    pub skipped_range: Range<usize>,
    pub is_too_deep: bool,
}

#[derive(Default)]
pub enum Expr {
    #[default]
    Unknown,
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Str(Sym, Span),
    /// A string made by converting each part to text.
    Concat(Vec<Expr>, Span),
    Name(Sym),
    /// A module path, relative to this many folders up. With 0 it is absolute.
    Module(usize, Vec<Sym>),
    TypeParameter(Sym),
    /// A generic type or function, with its type arguments.
    Generic(Box<Expr>, Vec<Expr>),
    Member(Box<Expr>, Sym, Span),
    Index(Box<Expr>, Box<Expr>, Span),
    Call(Box<Call>),
    List(Vec<Item>),
    Tuple(Vec<Item>),
    Map(Vec<Item>),
    StructLiteral(Box<Expr>, Vec<Item>, Span),
    Operation(Operator, Vec<Expr>, Span),
    Function(Arc<Function>),
    Class(Arc<Class>),
    Impl(Arc<ImplBlock>),
    /// A nested module, with either its body or the path of its file.
    Submodule(Sym, Option<Vec<Expr>>, Option<Sym>),
    /// Evaluated on first use.
    Lazy(Arc<Expr>),
    /// Imports all members of a module.
    GlobImport(Arc<Expr>),
    Block(Vec<Expr>),
    /// Evaluated in a new scope.
    Scoped(Box<Expr>),
    Assign(Box<Pattern>, Box<Expr>),
    /// Binds the pattern's variables, and evaluates to whether the value matches.
    Matches(Box<Pattern>, Box<Expr>),
    /// A value, and the type that it is declared to have.
    Typed(Box<Expr>, Box<Expr>),
    /// Pairs of a condition and its branch, and the `else` branch.
    If(Vec<(Expr, Expr)>, Box<Expr>),
    Loop(Box<Loop>),
    ForEach(Arc<ForEach>),
    Using(Arc<Using>),
    Try(Box<Try>),
    Return(Box<Expr>),
    Break(Box<Expr>),
    Continue,
    /// Code that a `Leave` of this label ends early.
    Labelled(Sym, Box<Expr>),
    /// Jumps to the end of the code with this label, which then has this value.
    Leave(Sym, Box<Expr>),
    Raise(Box<Expr>),
    Yield(Box<Item>),
    /// Rust's `?`: returns an error, and evaluates to any other value.
    Propagate(Box<Expr>),
    Delete(Box<Pattern>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    And,
    Or,
    Not,
    Equal,
    /// Identity. Unlike `Equal`, it cannot be overloaded.
    Is,
    In,
    Compare,
    Add,
    /// `+=` or `|=`, which changes a list or a map in place.
    AddAssign,
    Subtract,
    Multiply,
    Intersect,
    Divide,
    Modulo,
    Union,
    Slice,
    Cast,
    /// Turns a class without fields into its instance. Any other operand is unchanged.
    UnitStruct,
    /// Copies a value whose type is passed on by copying. Any other operand is unchanged.
    CopyOrMove,
    /// Whether two operands have different possibilities. It is always decided.
    Differs,
    Other,
}

/// An argument, or an entry of a literal.
pub enum Item {
    Positional(Expr),
    Named(Sym, Expr),
    Keyed(Expr, Expr),
    /// `*items`: expands to each element.
    Spread(Expr),
    /// `**map` or `..base`: expands to each member.
    SpreadMap(Expr),
}

pub struct Call {
    pub callee: Expr,
    pub arguments: Vec<Item>,
    pub at: Span,
    /// The result is unused, so the call is made for its side effects.
    pub is_discarded: bool,
    /// The positions of the arguments that are passed as `&mut`.
    pub mut_arguments: Vec<usize>,
}

pub enum Pattern {
    Wildcard,
    Name(Sym),
    /// A variable of an enclosing scope.
    Nonlocal(Sym),
    Global(Sym),
    /// Adds to what a name already means: overloads, or a module and a function of one name.
    Overload(Sym),
    /// Binds a name only if it means nothing yet.
    IfUnbound(Sym),
    Member(Expr, Sym, Span),
    Index(Expr, Expr, Span),
    /// The elements, and the index of the one that takes the remainder.
    Sequence(Vec<Pattern>, Option<usize>),
    /// An instance of a class, by the names or positions of its members. `Expr::Null` is any class.
    Instance(Expr, Vec<(Expr, Pattern)>),
    SomeOrOk(Box<Pattern>),
    Err(Box<Pattern>),
    Equals(Expr),
    Or(Vec<Pattern>),
    All(Vec<Pattern>),
}

pub struct Loop {
    /// The loop variable and the iterable. Without them, the loop runs until its body breaks.
    pub iteration: Option<(Pattern, Expr)>,
    pub body: Expr,
    /// An iteration reads a variable that the previous one wrote.
    pub has_carried_dependency: bool,
}

/// A loop over something that may be a generator.
pub struct ForEach {
    pub repeated: Loop,
    /// Runs unless the loop is left by `break`.
    pub otherwise: Expr,
}

/// A block that a manager enters and leaves, like Python's `with`.
pub struct Using {
    pub manager: Expr,
    pub pattern: Pattern,
    pub body: Expr,
    pub at: Span,
}

pub struct Try {
    pub body: Expr,
    /// For each handler: the class that it catches, the pattern bound to the error, and its body.
    pub handlers: Vec<(Expr, Pattern, Expr)>,
    /// Runs after a body that has not raised.
    pub otherwise: Expr,
    pub finally: Expr,
}

pub struct Function {
    /// `None` for a closure.
    pub name: Option<Sym>,
    pub generics: Vec<Sym>,
    pub parameters: Vec<Parameter>,
    pub returns: Option<Expr>,
    /// `None` for a declaration without a body.
    pub body: Option<Expr>,
    pub decorators: Vec<Expr>,
    pub is_generator: bool,
    /// The receiver's members and the globals that the function assigns.
    pub assigned_names: Vec<Sym>,
    pub assigns_globals: bool,
    pub at: Span,
}

pub struct Parameter {
    pub name: Sym,
    pub pattern: Pattern,
    pub kind: ParameterKind,
    pub declared_type: Option<Expr>,
    pub default: Option<Expr>,
    /// A `&mut` parameter: assignments to it change the caller's variable.
    pub is_mut_ref: bool,
    pub at: Span,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ParameterKind {
    Positional,
    KeywordOnly,
    VarArgs,
    VarKeywords,
}

/// The receiver that a class member is bound to when it is looked up.
#[derive(Clone, Copy, PartialEq)]
pub enum Binding {
    Instance,
    Class,
    Static,
    /// Bound to the instance, and called on access.
    Property,
    /// A property that is also called when it is read on its class, and then gives a part of a query.
    Hybrid,
}

impl Binding {
    pub fn is_property(self) -> bool {
        matches!(self, Self::Property | Self::Hybrid)
    }
}

/// The member that is called in the place of a property when that is read on its class.
pub fn class_side_name(property: &str) -> Sym {
    Sym::new(&format!("{property} on the class"))
}

pub struct Class {
    pub name: Sym,
    pub generics: Vec<Sym>,
    /// The base classes. Named items are class options, such as keywords or attributes.
    pub bases: Vec<Item>,
    pub fields: Vec<Field>,
    pub body: Vec<Expr>,
    /// The binding of each member that is not an ordinary instance method.
    pub bindings: Vec<(Sym, Binding)>,
    pub decorators: Vec<Expr>,
    pub kind: ClassKind,
    pub at: Span,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ClassKind {
    Plain,
    /// An interface or a trait, which has no instances of its own.
    Interface,
    /// A variant of the enum in whose body it is defined.
    Variant,
}

pub struct Field {
    /// A positional field is named by its index.
    pub name: Sym,
    pub declared_type: Expr,
    pub options: Vec<Item>,
    pub at: Span,
}

/// Members that are added to a class from outside it.
pub struct ImplBlock {
    pub target: Expr,
    pub interface: Option<Expr>,
    pub body: Vec<Expr>,
    pub bindings: Vec<(Sym, Binding)>,
}

impl Expr {
    pub fn call(callee: Self, arguments: Vec<Item>, at: Span) -> Self {
        Self::Call(Box::new(Call {
            callee,
            arguments,
            at,
            is_discarded: false,
            mut_arguments: Vec::new(),
        }))
    }

    pub fn member(self, name: Sym, at: Span) -> Self {
        Self::Member(Box::new(self), name, at)
    }

    /// Appends a chain of member accesses, which have no spans.
    pub fn member_path(self, path: impl IntoIterator<Item = Sym>) -> Self {
        path.into_iter().fold(self, |holder, name| holder.member(name, Span::NOWHERE))
    }

    pub fn assign(pattern: Pattern, value: Self) -> Self {
        Self::Assign(Box::new(pattern), Box::new(value))
    }

    pub fn lazy(self) -> Self {
        Self::Lazy(Arc::new(self))
    }

    pub fn not(self) -> Self {
        Self::Operation(Operator::Not, vec![self], Span::NOWHERE)
    }

    pub fn if_else(condition: Self, then: Self, otherwise: Self) -> Self {
        Self::If(vec![(condition, then)], Box::new(otherwise))
    }

    /// Marks the expression as a statement whose value is unused.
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
    pub fn closure(parameters: Vec<Parameter>, body: Expr, at: Span) -> Self {
        Self {
            name: None,
            generics: Vec::new(),
            parameters,
            returns: None,
            body: Some(body),
            decorators: Vec::new(),
            is_generator: false,
            assigned_names: Vec::new(),
            assigns_globals: false,
            at,
        }
    }
}

impl Parameter {
    pub fn named(name: Sym, at: Span) -> Self {
        let pattern = Pattern::Name(name);
        Self {
            name,
            pattern,
            kind: ParameterKind::Positional,
            declared_type: None,
            default: None,
            is_mut_ref: false,
            at,
        }
    }
}
