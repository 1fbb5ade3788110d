//! The sizes past which input is refused with a `limit` gap. `docs/limits.md` states them.

/// The size of a file that is read.
pub const FILE_BYTES: u64 = 512 << 20;
/// The size of a file that is only searched for leads.
pub const LEAD_FILE_BYTES: u64 = 1 << 20;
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
