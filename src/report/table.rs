//! Aligns rows of cells, and cuts them to a width.

use anstyle::Style;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub type Cell = (Style, String);

/// A column is padded to its widest cell, but no further than this.
const MAX_COLUMN_WIDTH: usize = 64;
const GAP: usize = 2;

/// How wide a name, a location and any other cell may be. Each is tried in turn, until a table fits.
const CUTS: [[usize; 3]; 6] =
    [[72, 60, 60], [64, 44, 40], [60, 36, 30], [56, 30, 24], [52, 0, 20], [48, 0, 16]];

/// Each row's cells, with the number of spaces before each.
pub fn layout(mut rows: Vec<Vec<Cell>>, width: Option<usize>) -> Vec<Vec<(usize, Cell)>> {
    let Some(width) = width else { return aligned(rows) };
    for cut in CUTS {
        let fits = |row: &Vec<(usize, Cell)>| length(row) <= width;
        let laid_out = aligned(rows.clone());
        // A remark at the end of a row gives way before the rest does.
        let fits_but_for_remark = |row: &Vec<(usize, Cell)>| match &row[..] {
            [rest @ .., (_, (_, last))] if !is_location(last) => {
                fits(row) || length(rest) + cut[2] <= width
            }
            _ => fits(row),
        };
        if laid_out.iter().all(fits_but_for_remark) {
            break;
        }
        for row in rows.iter_mut().filter(|row| row.len() > 1) {
            let last = row.len() - 1;
            for (column, (_, text)) in row.iter_mut().enumerate() {
                *text = match column {
                    _ if is_location(text) => cut_folders(text, cut[1]),
                    0 => cut_middle(text, cut[0]),
                    _ if column == last => continue,
                    _ => cut_end(text, cut[2]),
                };
            }
        }
    }
    let mut rows = aligned(rows);
    rows.iter_mut().for_each(|row| squeeze(row, width));
    rows
}

fn length(row: &[(usize, Cell)]) -> usize {
    row.iter().map(|(spaces, (_, text))| spaces + text.width()).sum()
}

/// The last cell of a row is not padded, and so does not widen its column.
fn aligned(rows: Vec<Vec<Cell>>) -> Vec<Vec<(usize, Cell)>> {
    let mut widths = Vec::new();
    for row in &rows {
        widths.resize(widths.len().max(row.len()), 0);
        for (width, (_, text)) in widths.iter_mut().zip(&row[..row.len().saturating_sub(1)]) {
            *width = text.width().min(MAX_COLUMN_WIDTH).max(*width);
        }
    }
    let align = |row: Vec<Cell>| {
        // A cell that overflows borrows from the padding of those after it.
        let (mut due, mut used, mut cells) = (0, 0, Vec::new());
        for (cell, width) in row.into_iter().zip(&widths) {
            if !cell.1.is_empty() {
                let spaces = if due == 0 { 0 } else { usize::saturating_sub(due, used).max(GAP) };
                used += spaces + cell.1.width();
                cells.push((spaces, cell));
            }
            due += if *width == 0 { 0 } else { width + GAP };
        }
        cells
    };
    rows.into_iter().map(align).collect()
}

/// Makes a row that is still too long give up its padding, and then its end.
fn squeeze(row: &mut [(usize, Cell)], width: usize) {
    for index in (1..row.len()).rev() {
        let excess = length(row).saturating_sub(width);
        let is_remark = index + 1 == row.len() && !is_location(&row[index].1.1);
        let (spaces, (_, text)) = &mut row[index];
        *spaces = spaces.saturating_sub(excess).max(GAP.min(*spaces));
        if is_remark && text.width() > excess + CUTS[CUTS.len() - 1][2] {
            *text = cut_end(text, text.width() - excess);
        }
    }
    for index in [row.len().saturating_sub(1), 0] {
        let excess = length(row).saturating_sub(width);
        if let Some((_, (_, text))) =
            row.get_mut(index).filter(|(_, (_, text))| excess > 0 && !is_location(text))
        {
            *text = cut_end(text, text.width().saturating_sub(excess).max(1));
        }
    }
}

fn is_location(text: &str) -> bool {
    text.rsplit_once(':')
        .is_some_and(|(file, line)| file.contains('.') && line.parse::<u32>().is_ok())
}

fn within(letters: impl Iterator<Item = char>, width: usize) -> Vec<char> {
    let mut used = 0;
    let fits = |letter: &char| {
        used += letter.width().unwrap_or(0);
        used <= width
    };
    letters.take_while(fits).collect()
}

fn cut_end(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.into();
    }
    within(text.chars(), width - 1).into_iter().chain(['…']).collect()
}

/// A name's start says what it is in, and its end what it is.
fn cut_middle(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.into();
    }
    let end = within(text.chars().rev(), width * 2 / 5);
    let start = within(text.chars(), width - 1 - width * 2 / 5);
    start.into_iter().chain(['…']).chain(end.into_iter().rev()).collect()
}

/// The file's own name always stays.
fn cut_folders(text: &str, width: usize) -> String {
    let endings = text.match_indices('/').map(|(at, _)| &text[at..]);
    match endings.clone().find(|ending| ending.width() < width).or(endings.last()) {
        Some(ending) if text.width() > width => {
            let indent = &text[..text.len() - text.trim_start().len()];
            format!("{indent}…{ending}")
        }
        _ => text.into(),
    }
}
