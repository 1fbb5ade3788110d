//! Tells a file's header from a first row of data, whose cells must not become the names of columns.

use super::without_values;

/// `below` is the next line.
pub fn looks_like_a_row(cells: &[String], below: &[&str]) -> bool {
    let mut numbers = Vec::new();
    for (place, cell) in cells.iter().enumerate() {
        if without_values(cell) != *cell {
            return true;
        }
        if cell.contains(char::is_alphabetic) || !cell.contains(|c: char| c.is_ascii_digit()) {
            continue;
        }
        let is_like_below = below.get(place).is_some_and(|other| other.trim().len() == cell.len());
        match cell.parse::<f64>() {
            _ if place == 0 => return true,
            Ok(number) => numbers.push(number),
            // A date names a column only if the column holds something else.
            Err(_) if is_like_below || !super::is_harmless_string(cell) => return true,
            Err(_) => {}
        }
    }
    // Later columns may be named by years, or by a longer series.
    let are_years = numbers.iter().all(|number| (1900.0..2100.0).contains(number));
    let is_series = numbers.len() > 2 && numbers.is_sorted_by(|a, b| a < b);
    !are_years && !is_series
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_header_is_told_from_a_row() {
        for (first, second, is_row) in [
            ("id,First Name", "1,Ann", false),
            ("country,2019,2020", "FR,1200,1300", false),
            ("tenor,30,60,90", "a,1,2,3", false),
            ("shop,2020-01-01", "a,12", false),
            ("1,Ann", "2,Bo", true),
            ("Ann Lee,41", "Bo Ek,52", true),
            ("Ann Lee,1984-02-11", "Bo Ek,1990-03-04", true),
            ("Leeds,ann@example.com", "", true),
        ] {
            let cells: Vec<_> = first.split(',').map(String::from).collect();
            let below: Vec<_> = second.split(',').collect();
            assert_eq!(super::looks_like_a_row(&cells, &below), is_row, "{first}");
        }
    }
}
