//! Lowers Jinja and Django templates. Their expressions differ, but they share tags and dotted
//! names, which are enough to tell what a page prints.

use crate::flow::ir::{At, Expr, Item, Loop, Pattern};
use crate::flow::sym::{Sym, sym};
use crate::limits;

/// Tags that evaluate their expressions without printing them.
const SILENT: &[&str] = &["if", "elif", "block", "load", "macro", "from", "import"];

/// The lowered template reads its variables from the map `context`, and yields what it prints.
pub fn lower(text: &str, place: At) -> Expr {
    let mut template = Template { text, place, body: Vec::new(), loops: Vec::new() };
    let mut at = 0;
    let mut is_comment = false;
    while let Some(start) = text[at..].find('{').map(|found| at + found) {
        let closing = match text.as_bytes().get(start + 1) {
            Some(b'{') => "}}",
            Some(b'%') => "%}",
            Some(b'#') => "#}",
            _ => {
                at = start + 1;
                continue;
            }
        };
        let Some(length) = text[start + 2..].find(closing) else { break };
        at = start + length + 4;
        match (closing, &template.words(start + 2, at - 2)[..]) {
            ("%}", [tag, ..]) if tag.text.ends_with("comment") => {
                is_comment = tag.text == "comment"
            }
            _ if is_comment => {}
            ("}}", words) => template.print(words),
            ("%}", [tag, rest @ ..]) => template.tag(tag.text, rest),
            _ => {}
        }
    }
    while !template.loops.is_empty() {
        template.end_loop();
    }
    Expr::Block(template.body)
}

struct Template<'t> {
    text: &'t str,
    /// Where the text starts.
    place: At,
    body: Vec<Expr>,
    /// For each open loop: the statements before it, its variable and its iterable.
    loops: Vec<(Vec<Expr>, Pattern, Expr)>,
}

/// A dotted name, a quoted string, or one punctuation character.
struct Word<'t> {
    text: &'t str,
    at: At,
}

impl Word<'_> {
    fn is_name(&self) -> bool {
        self.text.starts_with(|c: char| c.is_alphabetic() || c == '_')
    }

    fn string(&self) -> Option<Expr> {
        let inside = self.text.strip_prefix(['"', '\''])?.trim_end_matches(['"', '\'']);
        Some(Expr::Str(Sym::new(inside), At::NOWHERE))
    }

    fn variable(&self) -> Pattern {
        let name = Expr::Str(Sym::new(self.text), At::NOWHERE);
        Pattern::Index(Expr::Name(sym!("context")), name, At::NOWHERE)
    }
}

fn call(name: Sym, arguments: [Expr; 2], at: At) -> Expr {
    Expr::call(Expr::Name(name), arguments.map(Item::Plain).into(), at)
}

/// An expression for each dotted name that is neither a filter nor an argument keyword.
fn values(words: &[Word]) -> Vec<Expr> {
    let text = |index: usize| words.get(index).map_or("", |word| word.text);
    let value = |(index, word): (usize, &Word)| {
        let is_keyword = text(index + 1) == "=" && text(index + 2) != "=";
        if !word.is_name() || is_keyword || text(index.wrapping_sub(1)) == "|" {
            return None;
        }
        let names = word.text.split('.').map(|name| Expr::Str(Sym::new(name), At::NOWHERE));
        let keys = words[index + 1..].chunks(3).map_while(|part| match part {
            [open, key, _] if open.text == "[" => key.string(),
            _ => None,
        });
        let part = |holder, name| call(sym!("__part__"), [holder, name], word.at);
        Some(names.chain(keys).take(limits::MEMBER_DEPTH).fold(Expr::Name(sym!("context")), part))
    };
    words.iter().enumerate().filter_map(value).collect()
}

fn any(words: &[Word]) -> Expr {
    let all = values(words).into_iter().map(Item::Plain).collect();
    Expr::call(Expr::Name(sym!("either")), all, At::NOWHERE)
}

impl<'t> Template<'t> {
    fn words(&self, mut start: usize, end: usize) -> Vec<Word<'t>> {
        let is_in_name = |c: char| c.is_alphanumeric() || c == '_' || c == '.';
        let mut words = Vec::new();
        while let Some(first) = self.text[start..end].chars().next() {
            let rest = &self.text[start..end];
            let length = match first {
                '"' | '\'' => rest[1..].find(first).map_or(rest.len(), |close| close + 2),
                _ if is_in_name(first) => rest.find(|c| !is_in_name(c)).unwrap_or(rest.len()),
                _ => first.len_utf8(),
            };
            let from = self.place.start + start as u32;
            let at = At { start: from, end: from + length as u32, ..self.place };
            if !first.is_whitespace() && first != '-' {
                words.push(Word { text: &rest[..length], at });
            }
            start += length;
        }
        words
    }

    fn print(&mut self, words: &[Word]) {
        let printed = values(words).into_iter().map(|value| Expr::Yield(Item::Plain(value).into()));
        self.body.extend(printed);
    }

    fn tag(&mut self, tag: &str, words: &[Word]) {
        let position = |text: &str| words.iter().position(|word| word.text == text);
        match tag {
            "for" if self.loops.len() < limits::NESTING => {
                let (names, over) = words.split_at(position("in").unwrap_or(0));
                let mut names: Vec<_> =
                    names.iter().filter(|word| word.is_name()).map(Word::variable).collect();
                let pattern =
                    if names.len() == 1 { names.remove(0) } else { Pattern::Sequence(names, None) };
                let mut all = values(over.get(1..).unwrap_or_default()).into_iter();
                let over = match over.get(1).map(|word| word.text) {
                    Some("[" | "(") => Some(Expr::List(all.map(Item::Plain).collect())),
                    _ => all.next(),
                };
                let before = std::mem::take(&mut self.body);
                self.loops.push((before, pattern, over.unwrap_or_default()));
            }
            "endfor" => self.end_loop(),
            "set" | "with" | "blocktrans" | "blocktranslate" | "trans" => self.bind(words),
            "include" | "extends" => {
                self.bind(words);
                let name = words
                    .first()
                    .and_then(Word::string)
                    .unwrap_or_else(|| any(&words[..words.len().min(1)]));
                let at = words.first().map_or(At::NOWHERE, |word| word.at);
                let page = call(sym!("render_template"), [name, Expr::Name(sym!("context"))], at);
                self.body.push(Expr::Yield(Item::Plain(page).into()));
            }
            _ if SILENT.contains(&tag) => self.body.extend(values(words)),
            _ if position("as").is_some() => self.bind(words),
            _ => self.print(words),
        }
    }

    /// `a=b c=d`, or `b as a`.
    fn bind(&mut self, words: &[Word]) {
        if let [value @ .., keyword, name] = words
            && keyword.text == "as"
        {
            return self.body.push(Expr::assign(name.variable(), any(value)));
        }
        let mut end = words.len();
        for sign in (1..words.len()).rev().filter(|&index| words[index].text == "=") {
            if words[sign - 1].is_name() && sign < end {
                self.body
                    .push(Expr::assign(words[sign - 1].variable(), any(&words[sign + 1..end])));
                end = sign - 1;
            }
        }
    }

    fn end_loop(&mut self) {
        if let Some((before, pattern, over)) = self.loops.pop() {
            let body = Expr::Block(std::mem::replace(&mut self.body, before));
            self.body.push(Expr::Loop(
                Loop { over: Some((pattern, over)), body, carries: false }.into(),
            ));
        }
    }
}
