//! The code cells of a Jupyter notebook as one file. Their outputs are data, and are never read.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::ledger::{Gap, GapCode, Position};
use crate::readers::shared::code_analysis::CodeFile;
use crate::text::Source;

#[derive(Deserialize)]
struct Notebook<'a> {
    #[serde(borrow)]
    cells: Vec<Cell<'a>>,
    #[serde(default)]
    metadata: serde_json::Value,
}

#[derive(Deserialize)]
struct Cell<'a> {
    cell_type: String,
    #[serde(borrow)]
    source: &'a RawValue,
}

pub fn extract_code(file: &Source) -> Result<CodeFile, Box<Gap>> {
    let notebook: Notebook = serde_json::from_str(&file.text).map_err(|error| {
        let at = Position { line: error.line().max(1) as u32, ..Position::start_of(&file.path) };
        Gap::new(
            GapCode::Parse,
            at,
            "this is not a notebook in format 4",
            "open and save it in Jupyter",
        )
    })?;
    let language = ["/kernelspec/language", "/language_info/name"]
        .iter()
        .find_map(|path| notebook.metadata.pointer(path)?.as_str());
    let is_python = language.is_none_or(|name| name.eq_ignore_ascii_case("python"));
    let (mut text, mut lines) = (String::new(), Vec::new());
    for cell in notebook.cells.iter().filter(|cell| is_python && cell.cell_type == "code") {
        let pieces = serde_json::from_str(cell.source.get()).unwrap_or_else(|_| vec![cell.source]);
        let mut all = Vec::new();
        for piece in pieces {
            let line =
                file.position(piece.get().as_ptr() as usize - file.text.as_ptr() as usize).line;
            let written: String = serde_json::from_str(piece.get()).unwrap_or_default();
            all.extend(written.lines().map(|text| (text.to_owned(), line)));
        }
        for (code, line) in without_magics(all) {
            text.extend([&code, "\n"]);
            lines.push(line);
        }
    }
    Ok(CodeFile { line_map: lines, ..CodeFile::new(Source::new(file.path.clone(), text)) })
}

/// Rewrites IPython magics: a SQL cell becomes a call, a shell command `pass`, and other languages are dropped.
fn without_magics(mut lines: Vec<(String, u32)>) -> Vec<(String, u32)> {
    let first =
        lines.first().and_then(|(text, _)| text.split_whitespace().next()).unwrap_or_default();
    if matches!(first, "%%sql" | "%sql") && lines.len() > 1 {
        let last = lines[lines.len() - 1].1;
        lines[0].0 = "__sql__(r'''".into();
        lines.push(("''')".into(), last));
        return lines;
    } else if first.starts_with("%%") && !matches!(first, "%%time" | "%%capture" | "%%pyspark")
        || matches!(first, "%md" | "%sh" | "%scala")
    {
        return Vec::new();
    }
    for (text, _) in &mut lines {
        let code = text.trim_start();
        let indent = &text[..text.len() - code.len()];
        if code.starts_with(['%', '!'])
            && code[1..]
                .starts_with(|c: char| c.is_alphabetic() || c == '%' || code.starts_with("! "))
        {
            *text = format!("{indent}pass");
        }
    }
    lines
}
