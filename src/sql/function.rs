//! What a dialect's grammar says of a function.

use serde::Deserialize;

use crate::ledger::Transform;

#[derive(Deserialize)]
pub struct FunctionGroup {
    pub names: String,
    #[serde(flatten)]
    pub function: Function,
}

#[derive(Deserialize)]
#[serde(default)]
pub struct Function {
    pub transform: Transform,
    pub form: ArgumentForm,
    pub returns: ReturnType,
    pub null: NullRule,
    /// The positions of arguments that only choose between the others.
    pub conditions: Vec<usize>,
    /// Conditions and values take turns, and the last is a value.
    pub alternates: bool,
    /// A struct passes through with its members in place.
    pub whole: bool,
    /// Part of the value is thrown away.
    pub lossy: bool,
    /// The result is random or depends on the clock.
    pub volatile: bool,
    /// In a select list, it gives a row for each element of its argument.
    pub makes_rows: bool,
}

impl Default for Function {
    fn default() -> Self {
        Self::UNKNOWN
    }
}

impl Function {
    /// What is assumed of a function that the grammar lacks: it uses all its arguments.
    pub const UNKNOWN: Self = Self {
        transform: Transform::Compute,
        form: ArgumentForm::Plain,
        returns: ReturnType::Unknown,
        null: NullRule::Unknown,
        conditions: Vec::new(),
        alternates: false,
        whole: false,
        lossy: false,
        volatile: false,
        makes_rows: false,
    };
}

/// What a function does to constant strings, for SQL that is built from them.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TextRule {
    Concat,
    /// Fills the `%s` slots of its first argument.
    Format,
    Replace,
    /// Returns its argument with the same meaning as SQL.
    Same,
    /// Quotes its argument as a name.
    Name,
    /// Puts its argument in quotes.
    Literal,
    /// Gives any one of its arguments that is not a condition.
    Either,
    /// Gives the character of a code, such as a line break.
    Character,
}

/// How the arguments are arranged.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ArgumentForm {
    Plain,
    /// Each is a member of the result: `struct(a, b as c)`.
    Struct,
    /// Each is a member without a name: `row(a, b)`.
    Row,
    /// Keys and values take turns: `json_build_object('a', a)`.
    Pairs,
    /// Takes the member at a JSONPath out of its first argument: `json_value(a, '$.b')`.
    Path,
    /// Like `Path`, with one key in each further argument: `json_extract_path(a, 'b', 'c')`.
    Keys,
    /// Takes a member by its name or its position: `tupleElement(a, 2)`.
    Member,
    /// Gives its first argument without some members: `json_remove(a, '$.b')`.
    Without,
    /// Gives it with members set: `json_set(a, '$.b', c)`.
    With,
    /// Reads a table's column, both given as text, by a key: `dictGet('t', 'a', key)`.
    Lookup,
    /// Stands for the column at a position.
    Position,
    /// Stands for each column that its argument picks.
    Picked,
    /// Names a column of the row that an upsert would have inserted.
    Inserted,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ReturnType {
    Unknown,
    /// The type of the first value.
    First,
    /// The type that all the values share.
    Common,
    Sum,
    Average,
    /// An array of the first value.
    List,
    /// An element of the first value.
    Element,
    /// An array of plain values.
    Array,
    /// A key of the grammar's `types`.
    #[serde(untagged)]
    Kind(String),
}

/// When the result is null.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum NullRule {
    Unknown,
    Never,
    Maybe,
    /// When any value is.
    Strict,
    /// When all values are.
    All,
    /// Never null if no argument is null, and otherwise unknown.
    Sure,
    /// When there are no rows, or only nulls.
    Empty,
}

/// A built-in function that stands in FROM.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TableFunction {
    /// The columns in order, if they are fixed.
    pub columns: Option<String>,
    /// The columns that do not depend on the arguments.
    pub made: String,
    /// The column that holds each element of the argument.
    pub elements: Option<String>,
    /// Each column is the member of its argument that has its name.
    pub by_key: bool,
    /// Each column is the member that the next argument names.
    pub by_arguments: bool,
    /// The members of its argument's elements are the columns.
    pub spreads: bool,
    /// The first argument counts the rows, and the others fill them in turn.
    pub deals: bool,
    /// It gives the columns of the table that it is given, and others that it makes from them.
    pub keeps_input: bool,
    /// It runs its second argument, in this dialect, on the database that its first names.
    pub remote: Option<String>,
    /// The table alias also names the function's only column.
    pub takes_alias: bool,
}
