//! Reads the SQL files of a folder and parses them with sqlparser, under our allocator, and does no more.

use std::{env, fs};

use sqlparser::dialect::PostgreSqlDialect;
use sqlparser::parser::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut statements = 0;
    for file in fs::read_dir(env::args().nth(1).ok_or("name a folder")?)? {
        statements +=
            Parser::parse_sql(&PostgreSqlDialect {}, &fs::read_to_string(file?.path())?)?.len();
    }
    println!("{statements}");
    Ok(())
}
