//! The CSV export, with a row for each edge.

use std::io::{self, Write};

use crate::ledger::{End, Ledger, Text};
use crate::report::text::sanitize;

const HEADINGS: [&str; 18] = [
    "from_system",
    "from_kind",
    "from_dataset",
    "from_field",
    "to_system",
    "to_kind",
    "to_dataset",
    "to_field",
    "role",
    "transform",
    "class",
    "when",
    "job",
    "file",
    "line",
    "expression",
    "to_owners",
    "to_gaps",
];

pub fn write(ledger: &Ledger, out: &mut dyn Write) -> io::Result<()> {
    let mut writer =
        csv::WriterBuilder::new().quote_style(csv::QuoteStyle::Always).from_writer(out);
    // The writer's own error hides a closed pipe.
    let plain = |error: csv::Error| match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        _ => io::ErrorKind::InvalidData.into(),
    };
    writer.write_record(HEADINGS).map_err(plain)?;
    let gap_count = super::gap_counts(ledger);
    for edge in &ledger.edges {
        let step = edge.principal_step();
        let line = step.map(|step| step.line.to_string()).unwrap_or_default();
        let owners = ledger
            .dataset(&edge.to.dataset)
            .map(|dataset| dataset.owners.join(" "))
            .unwrap_or_default();
        let gaps = gap_count(&edge.to.dataset).to_string();
        let rest = [
            edge.role.as_str(),
            crate::report::phrases::transform(edge),
            edge.class.as_str(),
            text(&edge.when),
            text(&edge.by),
            step.map_or("", |step| &step.file),
            &line,
            step.map_or("", |step| text(&step.expression)),
            &owners,
            &gaps,
        ];
        let cells = end_cells(ledger, &edge.from)
            .into_iter()
            .chain(end_cells(ledger, &edge.to))
            .chain(rest);
        writer.write_record(cells.map(escape_formulas)).map_err(plain)?;
    }
    writer.flush()
}

fn text(text: &Option<Text>) -> &str {
    text.as_deref().unwrap_or_default()
}

fn end_cells<'l>(ledger: &'l Ledger, end: &'l End) -> [&'l str; 4] {
    let (system, kind) = ledger
        .dataset(&end.dataset)
        .map_or(("", ""), |dataset| (&dataset.system, dataset.kind.as_str()));
    [system, kind, ledger.name_of(&end.dataset), text(&end.field)]
}

/// Puts `'` before what a spreadsheet would compute. Where `;` separates cells, one may also start after that.
fn escape_formulas(cell: &str) -> String {
    let is_formula = |piece: &str| {
        piece
            .trim_start_matches(|c: char| c.is_whitespace() || c == '"')
            .starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
    };
    sanitize(cell)
        .split_inclusive(';')
        .flat_map(|piece| [if is_formula(piece) { "'" } else { "" }, piece])
        .collect()
}
