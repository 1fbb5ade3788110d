//! The sizes past which input is refused or approximated. `docs/limits.md` says what happens past each.

/// The size of a file that is read.
pub const FILE_BYTES: u64 = 512 << 20;
/// The size of a file that is only searched for leads.
pub const LEAD_FILE_BYTES: u64 = 1 << 20;
/// How much of a data file is read for its header.
pub const HEADER_BYTES: u64 = 256 << 10;
/// Tokens in one statement, rows of literal values aside.
pub const STATEMENT_TOKENS: usize = 500_000;
/// Brackets, subqueries and expressions inside one another.
pub const NESTING: usize = 400;
/// Columns of one query or subquery.
pub const COLUMNS: usize = 20_000;
/// Columns made and names compared while one statement is bound and followed.
pub const STATEMENT_WORK: usize = 20_000_000;
/// Steps cited for one edge. The middle of a longer path is left out.
pub const EVIDENCE_STEPS: usize = 64;
/// Characters of an expression that are quoted.
pub const EXPRESSION_CHARS: usize = 240;
/// The stack of each worker: enough to drop the deepest tree that fits the token limit.
pub const STACK_BYTES: usize = 128 << 20;
/// The size of one template.
pub const TEMPLATE_BYTES: usize = 8 << 20;
/// Statements run and expressions evaluated in one rendering.
pub const TEMPLATE_STEPS: usize = 5_000_000;
/// All the strings and lists that one rendering makes.
pub const RENDERED_BYTES: usize = 256 << 20;
/// Macros that call macros.
pub const MACRO_DEPTH: usize = 100;
/// Blocks and expressions inside one another, across all running macros.
pub const TEMPLATE_NESTING: usize = 6_000;
/// Values in a YAML file, with its aliases expanded.
pub const YAML_NODES: usize = 2_000_000;

/// Tokens repaired in one template, and macros tried one by one in a file that does not parse.
pub const TEMPLATE_REPAIRS: usize = 100;
/// Renderings of one template, for the conditions in it that cannot be decided.
pub const TEMPLATE_VARIANTS: usize = 8;
/// Helpers that call helpers, in a Python migration.
pub const HELPER_DEPTH: usize = 40;
/// Nested fields are told apart this deep. It also ends a recursion that keeps taking members.
pub const MEMBER_DEPTH: usize = 12;
/// Edges that are made for the nested fields of copied structs.
pub const MEMBER_EDGES: usize = 1_000_000;
/// Statements that one run of procedural code follows again, in loops and in what it calls.
pub const PROGRAM_STEPS: usize = 20_000;
/// Bytes that count as one extra step, in dynamic SQL or in a statement past its usual size.
pub const BYTES_PER_STEP: usize = 48;
pub const USUAL_STATEMENT_BYTES: usize = 1500;
/// Assignments inside one statement, each of which is bound as a query of its own.
pub const INLINE_ASSIGNMENTS: usize = 64;
/// How often one script, with all that it includes, runs the same file.
pub const REPEATED_INCLUDES: usize = 16;
/// Procedures that call procedures, and dynamic SQL that runs more of it.
pub const CALL_DEPTH: usize = 32;
/// Tokens in a routine, or in a batch of statements with no semicolons.
pub const PROGRAM_TOKENS: usize = 8_000_000;
/// The possible strings tracked for one SQL variable, one for each path through earlier branches.
pub const DYNAMIC_STRINGS: usize = 8;
/// The size of SQL that is built from constants.
pub const DYNAMIC_BYTES: usize = 1 << 20;
/// Expressions evaluated for one endpoint, job or module of application code.
pub const ENTRY_STEPS: usize = 1_000_000;
/// Of those, the steps in which calls are followed one by one. Past them, functions are summarised.
pub const EXACT_STEPS: usize = 200_000;
/// The steps that one call may spend on its own statements.
pub const CALL_STEPS: usize = 40_000;
/// The first two for making one summary.
pub const SUMMARY_STEPS: usize = 100_000;
pub const EXACT_SUMMARY_STEPS: usize = 1_000;
/// Calls of one function with arguments of one shape are summarised once there have been this many, which took this
/// many steps in all, and this many each.
pub const REPEATED_CALLS: usize = 8;
pub const REPEATED_STEPS: usize = 60_000;
pub const COSTLY_CALL_STEPS: usize = 1_000;
/// A function is not summarised if one call in this many holds no data, and a call takes at most this many steps.
pub const RUNS_PER_CONSTANT_CALL: usize = 32;
pub const CONSTANT_CALL_STEPS: usize = 5_000;
/// Nor is one whose calls take at most this many steps, which is about what a summary costs to use.
pub const CHEAP_CALL_STEPS: usize = 150;
/// The steps for making summaries, in one entry point and in one lane.
pub const ENTRY_SUMMARY_STEPS: usize = 300_000;
pub const LANE_SUMMARY_STEPS: usize = 8_000_000;
/// Each entry point adds these to its lane's, so that the last ones get summaries too.
pub const SUMMARY_STEPS_PER_ENTRY: usize = 1_000;
/// The summaries of one function for one class that follow its arguments closely, and all of them.
pub const FINE_SUMMARIES: usize = 2;
pub const SUMMARIES: usize = 12;
/// Summaries that are being made inside one another.
pub const SUMMARY_DEPTH: usize = 48;
/// The steps for running entry points again, once the state that they share is known.
pub const RERUN_STEPS: usize = 4_000_000;
/// The flows that are followed to one field of a shared variable, or of a summary's parameter.
pub const VARIABLE_FLOWS: usize = 2_000;
/// The sources that are listed for one member of such a field.
pub const VARIABLE_SOURCES: usize = 48;
/// Once a lane has taken this many steps, plus `STEPS_PER_FILE` for each file, an entry point gets `MIN_ENTRY_STEPS`.
pub const APPLICATION_STEPS: usize = 30_000_000;
pub const STEPS_PER_FILE: usize = 50_000;
pub const MIN_ENTRY_STEPS: usize = 40_000;
/// A thorough scan may take this many times those steps.
pub const THOROUGH_FACTOR: usize = 4;
/// An application with twice this many requests or functions has half the budgets, and each further doubling leaves a
/// quarter of them, down to this part.
pub const REQUESTS_AT_FULL_BUDGET: usize = 400;
pub const FUNCTIONS_AT_FULL_BUDGET: usize = 1_500;
pub const BUDGET_DIVISOR: usize = 16;
/// The interpreters among which the entry points of an application with this many files are shared out.
pub const LANES: usize = 2;
pub const FILES_FOR_LANES: usize = 60;
/// Functions that call functions, the models of libraries included.
pub const FUNCTION_DEPTH: usize = 160;
/// Rounds of a loop of unknown length, while each still brings something new.
pub const LOOP_ROUNDS: usize = 16;
/// Subclasses that a class is expanded into, to find the method that a call means.
pub const SUBCLASSES: usize = 8;
/// The possible strings tracked for one value in application code.
pub const VALUE_STRINGS: usize = 12;
/// The possible objects and functions tracked for one value.
pub const VALUE_OBJECTS: usize = 48;
/// The source fields tracked for one value.
pub const VALUE_SOURCES: usize = 128;
/// The elements of a list that are told apart.
pub const LIST_ELEMENTS: usize = 4_096;
/// The parts of a value that are visited when it is stored or sent.
pub const VALUE_PARTS: usize = 50_000;
/// The size of a file of application code.
pub const CODE_BYTES: u64 = 4 << 20;
/// The paths under which one handler is served.
pub const ROUTE_PATHS: usize = 512;
/// The fields that are followed through one call that has no model.
pub const UNMODELLED_CALL_SOURCES: usize = 24;
/// Up to this many of those fields are assumed to reach each field of the record that is returned.
pub const PER_FIELD_SOURCES: usize = 4;
/// A value that may come from more tables than this gives inferred edges at best.
pub const VERIFIED_TABLES: usize = 3;
/// Records inside records that are built from one row and the rows that it is related to.
pub const RECORD_DEPTH: usize = 5;
/// Deeper ones are still built, until the value has this many records.
pub const RECORDS: usize = 40;
/// The nested records of one value that are opened although only their class is known.
pub const BLANK_RECORDS: usize = 200;
/// Macros inside the arguments of macros, in application code.
pub const CODE_MACROS: usize = 24;
/// The repository's own macros that expand to one another, and the tokens that they compare and make for one file.
pub const CODE_EXPANSIONS: usize = 16;
pub const EXPANDED_TOKENS: usize = 400_000;
/// The size of a JSON, YAML or other settings file that is looked into.
pub const DOCUMENT_BYTES: u64 = 32 << 20;
/// The fields of one contract, with its references expanded.
pub const CONTRACT_FIELDS: usize = 5_000;
/// The fields of all contracts, past which deeply nested ones are left out.
pub const TOTAL_CONTRACT_FIELDS: usize = 200_000;
/// The earlier versions of a schema that a transitive mode looks through.
pub const SCHEMA_VERSIONS: usize = 200;
/// The transforms of one connector.
pub const CONNECTOR_STEPS: usize = 200;
/// The operands of one chain of operators, in application code.
pub const CODE_OPERANDS: usize = 100_000;
/// Operators, filters and `elif` in a row, in a template. Each makes its tree one deeper.
pub const TEMPLATE_CHAIN: usize = 20_000;

/// Whether these brackets stand deeper inside one another than [`NESTING`].
pub fn nests_too_deeply(mut bytes: impl Iterator<Item = u8>) -> bool {
    let mut depth = 0usize;
    bytes.any(|byte| {
        depth = (depth + usize::from(b"([{<".contains(&byte)))
            .saturating_sub(usize::from(b")]}>".contains(&byte)));
        depth > NESTING
    })
}
/// For describing a change: the parts that are kept of one statement, the operators in a row that each get a part,
/// the statements that are kept for a column of an intermediate, and the pairs of parts that are compared for one field.
pub const OUTLINE_PARTS: usize = 100_000;
pub const OUTLINE_CHAIN: usize = 200;
pub const INHERITED_ROOTS: usize = 64;
pub const COMPARED_PARTS: usize = 20_000;
/// The targets of a dbt profile that are read. Any other counts as one that is not listed.
pub const DBT_TARGETS: usize = 16;

/// Looks at a token, while one statement is rewritten for the parser.
pub const REWRITE_WORK: usize = 50_000_000;
