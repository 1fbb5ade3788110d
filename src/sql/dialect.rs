//! What differs between SQL dialects, read from the data under `grammars/sql`.
//! The engine asks a dialect questions, and never tests its name.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;

use super::function::{Function, FunctionGroup, TableFunction, TextRule};
use super::lex::LexerConfig;
use super::rewrite::{Pattern, Rewrites};
use super::streams::Streams;
use crate::Error;
use crate::catalog::{Name, TableName, Type};
use crate::ledger::Text;
use crate::text::secrets;

macro_rules! grammars {
    ($($name:literal)*) => {
        [$(($name, include_str!(concat!("../../grammars/sql/", $name, ".toml")))),*]
    };
}

const COMMON: &str = include_str!("../../grammars/sql/common.toml");
const GRAMMARS: &[(&str, &str)] = &grammars!(
    "postgres" "mysql" "sqlite" "duckdb" "bigquery" "snowflake" "redshift" "databricks" "spark"
    "hive" "trino" "clickhouse" "tsql" "oracle" "teradata" "ksql" "flink"
);
const DIALECT_ALIASES: [(&str, &str); 8] = [
    ("ksqldb", "ksql"),
    ("postgresql", "postgres"),
    ("mariadb", "mysql"),
    ("mssql", "tsql"),
    ("sqlserver", "tsql"),
    ("presto", "trino"),
    ("athena", "trino"),
    ("plsql", "oracle"),
];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Dialect {
    #[serde(skip)]
    pub name: &'static str,
    /// The parsers of sqlparser to try, in order.
    pub parsers: Vec<String>,
    pub lexis: LexerConfig,
    fold: CaseFolding,
    default_schema: Option<String>,
    /// How the names of the database's own tables start, and their schema.
    system_tables: Option<(String, String)>,
    /// `USE x` sets the schema, and not the database.
    pub use_names_schema: bool,
    /// Names a result column that has no name of its own; `{}` counts them from 0.
    pub unnamed: Option<String>,
    /// The `{}` in `unnamed` counts only the unnamed columns.
    pub counts_only_unnamed: bool,
    /// Names the columns of VALUES; `{}` counts them from 1.
    pub values_column: Option<String>,
    /// Names the members of `row(a, b)`; `{}` counts them from 1, and `{0}` from 0.
    row_member: String,
    /// Two columns, or two tables, may have names that differ only in case.
    pub case_sensitive_columns: bool,
    pub case_sensitive_tables: bool,
    /// A name that both a table's alias and a column have means the whole row.
    pub rows_hide_columns: bool,
    /// `doc:a` is a member.
    pub colon_paths: bool,
    /// `sum(columns('a'))` gives a column `sum(a)`.
    pub names_picked_after_functions: bool,
    /// An INSERT with no column list passes over generated columns.
    pub inserts_skip_generated: bool,
    /// Nor does a star give them.
    pub hides_generated: bool,
    /// A column's default may be computed from the other columns.
    pub defaults_read_columns: bool,
    /// The format of a table that names none. Those that are not `ordered_formats` store partition columns last.
    pub default_format: Option<String>,
    /// For each table engine that holds another table's rows, the position of that table's name among its arguments.
    /// The database's name comes before it.
    pub forwarding_engines: BTreeMap<String, usize>,
    /// Short forms of the words that start a statement.
    pub abbreviations: BTreeMap<String, String>,
    /// `select max(a)` gives a column `max`.
    pub names_results_after_functions: bool,
    /// `from range(3) r` gives a column `range`, and not `r`.
    pub keeps_function_column_name: bool,
    pub aliases: Aliases,
    /// `a.b` may be the member `b` of the column `a`.
    pub dotted_members: bool,
    /// A table's alias, used as a value, is its whole row.
    pub whole_rows: bool,
    /// `$2` is the second column.
    pub numbered_columns: bool,
    /// `from t, t.tags` unnests the array.
    pub paths_in_from: bool,
    /// Unnesting an array of structs gives a column for each member.
    pub unnest_spreads_structs: bool,
    /// In `from a, b join c on …`, the condition cannot see `a`.
    pub on_skips_comma_items: bool,
    /// A subquery in FROM sees the items before it without LATERAL.
    pub implicit_lateral: bool,
    /// A CTE may read itself without RECURSIVE.
    pub implicit_recursion: bool,
    /// `select from t` is valid.
    pub empty_select_lists: bool,
    /// `decode(x, a, b, …)` is a CASE.
    pub decode_chooses: bool,
    /// A pivot on `'a'` gives a column named `'a'`, quotes and all.
    pub pivot_quotes_names: bool,
    /// An aggregate's alias starts the name of a pivoted column, and UNPIVOT lists its label last.
    pub pivot_puts_values_first: bool,
    /// A table's path may hold dashes, and be quoted as a whole.
    pub dashed_paths: bool,
    /// Any function may be called on its first argument: `name.upper()`.
    pub chained_calls: bool,
    /// A struct that is written keeps its members' names, where the column has such members.
    pub structs_match_by_name: bool,
    /// `->` may make a lambda.
    pub arrow_is_lambda: bool,
    /// In `set a = …, b = a`, `b` gets the new `a`.
    pub sequential_assignments: bool,
    pub inserts_skip_identity: bool,
    /// In `create table t (a int) select …`, the query's columns come after those that only the list has.
    pub declared_columns_match_by_name: bool,
    /// Beside `min` or `max`, a column that is not grouped comes from the row that has that value.
    pub extremes_pick_rows: bool,
    /// `+` also joins strings, so the order of its operands matters.
    pub plus_joins_strings: bool,
    /// The function that each of these is another name for.
    pub function_synonyms: BTreeMap<String, String>,
    /// An INSERT with no column list may give too few values.
    pub pads_short_inserts: bool,
    /// A table or view may be made from a query that gives two columns one name.
    pub allows_duplicate_columns: bool,
    /// A bare name that several tables have means one of them.
    pub allows_ambiguous_columns: bool,
    /// `update t … from t join u` reads `t` once.
    pub targets_repeat_in_from: bool,
    pub nullable_primary_keys: bool,
    pub unknown_quoted_names_are_strings: bool,
    /// A table whose name starts so is temporary.
    pub temporary_prefix: Option<String>,
    /// A qualifier that any built-in function may carry.
    function_prefix: Option<String>,
    /// In a join, a star and a name that both sides have give `alias_column`.
    pub joins_prefix_names: bool,
    /// Present if the dialect's tables stand for topics or other external places.
    pub streams: Option<Streams>,
    pub statements: Statements,
    pub scripting: Scripting,
    /// A new column can be put after any other.
    pub places_columns: bool,
    pub session: super::session::SessionRules,
    pub words: Vocabulary,
    /// The dialect's name for each kind of result.
    types: BTreeMap<String, Text>,
    synonyms: BTreeMap<String, String>,
    internal_types: BTreeMap<String, String>,
    /// Types that stand for another type, NOT NULL and a sequence.
    pub serials: BTreeMap<String, Text>,
    /// The type of a sum or an average, by the type of its argument.
    pub sums: BTreeMap<String, Text>,
    pub averages: BTreeMap<String, Text>,
    /// By position: the functions that take a bare date part there. `0 of 3` holds only with three arguments.
    date_part_arguments: BTreeMap<String, WordSet>,
    /// Edits of tokens, for syntax that sqlparser lacks.
    pub patterns: Vec<Pattern>,
    #[serde(skip)]
    pub rewrites: Rewrites,
    functions: Vec<FunctionGroup>,
    #[serde(skip)]
    function_index: FxHashMap<String, usize>,
    pub table_functions: BTreeMap<String, TableFunction>,
    pub text_functions: BTreeMap<String, TextRule>,
}

/// What happens to the case of an unquoted name.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum CaseFolding {
    Lower,
    Upper,
    /// Case never matters.
    #[default]
    None,
}

/// Whether a clause sees the select list's aliases before the input's columns, after them, or not.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AliasVisibility {
    First,
    Last,
    Never,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Aliases {
    pub select: AliasVisibility,
    /// An item of a select list sees the aliases after it too.
    pub later_items: bool,
    pub join: AliasVisibility,
    #[serde(rename = "where")]
    pub filter: AliasVisibility,
    pub group: AliasVisibility,
    pub having: AliasVisibility,
    /// In a sort key that is more than a bare name.
    pub order_expression: AliasVisibility,
}

impl Default for Aliases {
    fn default() -> Self {
        use AliasVisibility::{Last, Never};
        Self {
            select: Never,
            later_items: false,
            join: Never,
            filter: Never,
            group: Last,
            having: Last,
            order_expression: Last,
        }
    }
}

/// How procedural code is written.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Scripting {
    /// Variables and control statements may stand outside any routine.
    pub anywhere: bool,
    /// DECLARE opens a list of declarations, which runs up to BEGIN.
    pub declare_sections: bool,
    /// Statements need no semicolon, IF and WHILE take one statement, and `SELECT @a = …` assigns.
    pub bare_statements: bool,
    /// `SET a = …` makes a variable, which is read with this before its name.
    pub set_declares: Option<String>,
    pub bare_names: BareNames,
}

/// What a bare name means where both a variable and a column may have it.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BareNames {
    Variable,
    #[default]
    Column,
    /// The database rejects the ambiguity, so in valid code the name is the variable.
    Refused,
    /// The column, since the statements of a block mark their variables with a colon.
    Marked,
}

/// Statements by their first word, and the words that follow CREATE.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Statements {
    /// Never carry lineage.
    pub skipped: WordSet,
    /// Carry none, unless they name several tables.
    pub doubtful: WordSet,
    /// Carry lineage only if they hold a query.
    pub control: WordSet,
    pub dynamic: WordSet,
    /// Stand for CREATE OR REPLACE.
    pub replacing: WordSet,
    /// Move data to or from files.
    pub transfers: WordSet,
    /// Objects whose definition holds statements.
    pub routines: WordSet,
    /// May stand between CREATE and the kind of object.
    pub modifiers: WordSet,
    /// Objects that are tables under another word.
    pub tables: WordSet,
    /// Objects that are another name for a table.
    pub aliases: WordSet,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Vocabulary {
    /// The functions whose second argument is a lambda, where an arrow may also read JSON.
    pub lambda_takers: WordSet,
    /// Look like columns, and come from no table.
    pub pseudo_columns: WordSet,
    pub sequence_members: WordSet,
    pub empty_tables: WordSet,
    pub date_parts: WordSet,
    pub column_options: WordSet,
    pub idle_actions: WordSet,
    /// The types of columns that the database fills by itself.
    pub filled_types: WordSet,
    /// The functions that may give several columns when they stand in a select list.
    pub generators: WordSet,
    /// The rules in `rewrite/` that the dialect needs.
    pub rewrites: WordSet,
    pub hints: WordSet,
    pub ordered_formats: WordSet,
    /// Objects that hold no rows, although their definitions may name several tables.
    pub idle_objects: WordSet,
    /// What may follow a collection's name without being a member of its elements.
    pub collection_methods: WordSet,
    /// Functions that are called on a value, as in `doc.value('/a', 'int')`.
    pub methods: WordSet,
    /// Functions in FROM that read the file in their first argument, and formats that a path may follow.
    pub file_readers: WordSet,
    /// Functions in FROM whose first argument is a table, and whose rows are that table's.
    pub table_wrappers: WordSet,
    /// The schemas in which the database describes itself.
    pub system_schemas: WordSet,
    /// How the names of the database's own procedures start.
    pub system_routines: WordSet,
    /// Statements that only procedural code has, and that move no data.
    pub idle_in_programs: WordSet,
    /// Variables that procedural code has without declaring them.
    pub given_variables: WordSet,
}

/// A set of words that matches in any case.
#[derive(Default, Deserialize)]
#[serde(from = "String")]
pub struct WordSet(FxHashSet<String>);

impl From<String> for WordSet {
    fn from(text: String) -> Self {
        Self(text.split_whitespace().map(String::from).collect())
    }
}

impl WordSet {
    pub fn has(&self, word: &str) -> bool {
        with_lower(word, |word| self.0.contains(word))
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }
}

/// Calls `then` with the word in lower case, which rarely needs an allocation.
pub fn with_lower<T>(word: &str, then: impl FnOnce(&str) -> T) -> T {
    if !word.bytes().any(|byte| byte.is_ascii_uppercase()) {
        return then(word);
    }
    let mut buffer = [0; 48];
    match buffer.get_mut(..word.len()) {
        Some(lower) => {
            lower.copy_from_slice(word.as_bytes());
            lower.make_ascii_lowercase();
            then(str::from_utf8(lower).unwrap_or(word))
        }
        None => then(&word.to_ascii_lowercase()),
    }
}

impl Dialect {
    pub fn named(name: &str) -> Result<&'static Self, Error> {
        static LOADED: [OnceLock<Dialect>; GRAMMARS.len()] = [const { OnceLock::new() }; _];
        let lower = name.to_ascii_lowercase();
        let usual =
            DIALECT_ALIASES.iter().find(|(other, _)| *other == lower).map_or(&*lower, |n| n.1);
        match GRAMMARS.iter().position(|(known, _)| *known == usual) {
            Some(index) => Ok(LOADED[index].get_or_init(|| Self::load(GRAMMARS[index].0))),
            None => Err(Error::Dialect { name: name.into(), choices: Self::names().collect() }),
        }
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        GRAMMARS.iter().map(|(name, _)| *name)
    }

    fn load(name: &'static str) -> Self {
        let mut dialect: Self =
            merged_grammar(name).try_into().expect("a test loads every grammar");
        dialect.name = name;
        dialect.rewrites = Rewrites::of(&dialect);
        for (index, group) in dialect.functions.iter().enumerate() {
            dialect
                .function_index
                .extend(group.names.split_whitespace().map(|n| (n.into(), index)));
        }
        dialect
    }

    /// An identifier as the database stores it. Folded names are shown in lower case.
    pub fn identifier(&self, text: &str, quoted: bool) -> Name {
        let kept = |wrong_case: fn(&u8) -> bool| quoted && text.as_bytes().iter().any(wrong_case);
        match self.fold {
            CaseFolding::None => Name::new(text),
            CaseFolding::Lower if kept(u8::is_ascii_uppercase) => Name::exact(text),
            CaseFolding::Upper if kept(u8::is_ascii_lowercase) => Name::exact(text),
            CaseFolding::Lower | CaseFolding::Upper => with_lower(text, |lower| Name::new(lower)),
        }
    }

    /// Adds a part to a table's name, or several where one pair of quotes holds a whole path.
    pub fn push_path(&self, parts: &mut Vec<Name>, part: Name) {
        // sqlparser splits such names at every dot, a placeholder's too.
        let is_cut = |last: &mut Name| last.text().rfind("${") > last.text().rfind('}');
        if let Some(last) = parts.pop_if(is_cut) {
            return parts.push(Name::new(format!("{last}.{part}")));
        }
        if !self.dashed_paths || !part.text().contains('.') {
            return parts.push(part);
        }
        let mut braces = 0;
        let pieces = part.text().split(|c| {
            braces += i32::from(c == '{') - i32::from(c == '}');
            c == '.' && braces == 0
        });
        parts.extend(pieces.map(Name::new));
    }

    /// The schema of one of the database's own tables, when it is named without it.
    pub fn system_schema(&self, name: &TableName) -> Option<Name> {
        let (prefix, schema) = self.system_tables.as_ref()?;
        (name.qualifiers().is_empty() && name.last().text().starts_with(prefix))
            .then(|| Name::new(schema.as_str()))
    }

    /// Whether the database describes itself in this table.
    pub fn is_system(&self, name: &TableName) -> bool {
        name.qualifiers().iter().any(|schema| self.words.system_schemas.has(schema.text()))
    }

    /// The name of a row's member that is given none.
    pub fn row_member(&self, index: usize) -> Name {
        Name::new(
            self.row_member
                .replace("{0}", &index.to_string())
                .replace("{}", &(index + 1).to_string()),
        )
    }

    /// A statement's first word, in full and in lower case.
    pub fn verb(&self, word: &str) -> String {
        with_lower(word, |word| {
            self.abbreviations.get(word).map_or(word, String::as_str).to_owned()
        })
    }

    /// A name as the database reports it.
    pub fn stored_name(&self, name: &Name) -> String {
        if self.fold == CaseFolding::Upper && !name.is_exact() {
            name.text().to_uppercase()
        } else {
            name.to_string()
        }
    }

    pub fn quote(&self) -> &'static str {
        if self.lexis.double_quoted_strings { "`" } else { "\"" }
    }

    /// Whether literals beside this name may be a key, a salt, a password or rows of data.
    pub fn is_sensitive(&self, name: &str) -> bool {
        with_lower(name, |name| {
            name == "values"
                || secrets::suggests_secret(name)
                || self.function(name).is_some_and(|f| f.transform.may_use_secret())
        })
    }

    pub fn default_schema(&self) -> Option<Name> {
        self.default_schema.as_deref().map(Name::new)
    }

    /// The built-in function of this dotted name, given in lower case.
    pub fn function(&self, name: &str) -> Option<&Function> {
        let prefixes = self.function_prefix.as_deref().into_iter().chain(["pg_catalog"]);
        let bare = prefixes.filter_map(|p| name.strip_prefix(p)?.strip_prefix('.')).next();
        self.function_index.get(bare.unwrap_or(name)).map(|&index| &self.functions[index].function)
    }

    pub fn takes_date_part(&self, function: &str, position: usize, count: usize) -> bool {
        let name = function.rsplit('.').next().unwrap_or(function);
        let is_here = |at: &str| match at.split_once(" of ") {
            Some((at, of)) => at.parse() == Ok(position) && of.parse() == Ok(count),
            None => at.parse() == Ok(position),
        };
        self.date_part_arguments.iter().any(|(at, names)| is_here(at) && names.has(name))
    }

    /// The dialect's type for a kind of result, such as `text` or `bigint`.
    pub fn result_type(&self, kind: &str) -> Option<Type> {
        self.types.get(kind).cloned().map(Type::named)
    }

    /// What the database calls a type in the name of a column that is only a cast to it.
    pub fn internal_type<'a>(&'a self, name: &'a str) -> &'a str {
        let base = self.base_type(name.trim_end_matches("[]"));
        self.internal_types.get(base).map_or(base, String::as_str)
    }

    /// A type's usual name, without its length or precision.
    pub fn base_type<'a>(&'a self, name: &'a str) -> &'a str {
        let bare = name.strip_suffix(')').and_then(|rest| rest.split_once('('));
        let bare = bare.map_or(name, |(bare, _)| bare);
        self.synonyms.get(bare).map_or(bare, String::as_str)
    }
}

/// A grammar laid over the one that it extends, or else over the common one.
fn merged_grammar(name: &str) -> toml::Table {
    let parse = |text: &str| text.parse::<toml::Table>().expect("a test loads every grammar");
    let mut own = parse(GRAMMARS.iter().find(|(known, _)| *known == name).map_or("", |g| g.1));
    let parent = own.remove("extends");
    let mut base =
        parent.as_ref().and_then(|p| p.as_str()).map_or_else(|| parse(COMMON), merged_grammar);
    for (key, value) in own {
        use toml::Value::{Array, String, Table};
        match (base.get_mut(&key), value) {
            (Some(Array(old)), Array(new)) if key == "functions" => old.extend(new),
            (Some(Array(old)), Array(new)) if key == "patterns" => drop(old.splice(..0, new)),
            (Some(Table(old)), Table(new)) => {
                for (inner, value) in new {
                    match (old.get_mut(&inner), value) {
                        (Some(String(words)), String(more)) if key == "words" => {
                            *words += &format!(" {more}")
                        }
                        (_, value) => drop(old.insert(inner, value)),
                    }
                }
            }
            (_, value) => drop(base.insert(key, value)),
        }
    }
    base
}
