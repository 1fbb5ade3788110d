//! Aligns rows of cells, and cuts them to a width.

use anstyle::Style;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub type Cell = (Style, String);

/// A column is padded to its widest cell, but no further than this.
const MAX_COLUMN_WIDTH: usize = 64;
const GAP: usize = 2;

/// How far the first column is padded, and how wide a location and any other cell may be. Each is tried in turn, until
/// most rows fit.
const CUTS: [[usize; 3]; 6] =
    [[64, 200, 200], [64, 56, 40], [60, 44, 32], [56, 36, 24], [52, 0, 20], [48, 0, MIN_PROSE]];
const MIN_PROSE: usize = 16;
/// What a remark at the end of a row is given, before other cells are cut.
const REMARK: usize = 24;

/// Each row's cells, with the number of spaces before each.
pub fn layout(mut rows: Vec<Vec<Cell>>, width: Option<usize>) -> Vec<Vec<(usize, Cell)>> {
    let Some(width) = width else { return aligned(rows, MAX_COLUMN_WIDTH) };
    let mut laid_out = Vec::new();
    for [first, location, prose] in CUTS {
        for row in rows.iter_mut().filter(|row| row.len() > 1) {
            let last = row.len() - 1;
            for (column, (_, text)) in row.iter_mut().enumerate() {
                if is_location(text) {
                    *text = cut_folders(text, location);
                } else if column != 0 && column != last {
                    *text = cut_end(text, prose);
                }
            }
        }
        laid_out = aligned(rows.clone(), first);
        let is_too_long = |row: &&Vec<_>| length(row) - remark(row).saturating_sub(REMARK) > width;
        if 5 * laid_out.iter().filter(is_too_long).count() <= rows.len() {
            break;
        }
    }
    laid_out.iter_mut().for_each(|row| squeeze(row, width));
    laid_out
}

/// The width of a row's last cell, unless that is its name or a location.
fn remark(row: &[(usize, Cell)]) -> usize {
    match row {
        [_, .., (_, (_, text))] if !is_location(text) => text.width(),
        _ => 0,
    }
}

fn length(row: &[(usize, Cell)]) -> usize {
    row.iter().map(|(spaces, (_, text))| spaces + text.width()).sum()
}

/// The last cell of a row is not padded, and so does not widen its column.
fn aligned(rows: Vec<Vec<Cell>>, widest: usize) -> Vec<Vec<(usize, Cell)>> {
    let mut widths = Vec::new();
    for row in &rows {
        widths.resize(widths.len().max(row.len()), 0);
        for (width, (_, text)) in widths.iter_mut().zip(&row[..row.len().saturating_sub(1)]) {
            *width = text.width().min(widest).max(*width);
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

/// A row that is still too long gives up the end of its remark, its padding, more of its cells, and at last its name.
fn squeeze(row: &mut [(usize, Cell)], width: usize) {
    let excess = |row: &[(usize, Cell)]| length(row).saturating_sub(width);
    let cut = |row: &mut [(usize, Cell)], index: usize, least: usize| {
        let room = row[index].1.1.width().saturating_sub(excess(row)).max(least);
        let text = &mut row[index].1.1;
        *text = match index {
            _ if is_location(text) => cut_folders(text, room),
            0 => cut_middle(text, room),
            _ => cut_end(text, room),
        };
    };
    if remark(row) > 0 {
        cut(row, row.len() - 1, REMARK + 4);
    }
    for index in (1..row.len()).rev() {
        row[index].0 = row[index].0.saturating_sub(excess(row)).max(GAP.min(row[index].0));
    }
    for index in (0..row.len()).rev() {
        cut(row, index, if index == 0 { 2 * MIN_PROSE } else { MIN_PROSE });
    }
    // Even a file's own name may be too long.
    for index in (0..row.len()).rev() {
        let room = row[index].1.1.width().saturating_sub(excess(row)).max(MIN_PROSE);
        row[index].1.1 = cut_middle(&row[index].1.1, room);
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

/// The file's own name stays.
fn cut_folders(text: &str, width: usize) -> String {
    let indent = &text[..text.len() - text.trim_start().len()];
    let mut endings = text.match_indices('/').map(|(at, _)| &text[at..]);
    match endings
        .clone()
        .find(|ending| ending.width() + indent.len() < width)
        .or(endings.next_back())
    {
        Some(ending) if text.width() > width => format!("{indent}…{ending}"),
        _ => text.into(),
    }
}
