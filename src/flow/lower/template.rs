//! Lowers Jinja and Django templates. Their expressions differ, but they share tags and dotted
//! names, which are enough to tell what a page prints.

use crate::flow::ir::{Expr, Item, Loop, Pattern, Span};
use crate::flow::sym::{Sym, sym};
use crate::limits;

/// Tags that evaluate their expressions without printing them.
const NON_PRINTING_TAGS: &[&str] = &["if", "elif", "block", "load", "macro", "from", "import"];

/// The lowered template reads its variables from the map `context`, and yields what it prints.
pub fn lower(text: &str, place: Span) -> Expr {
    let mut template = Template { text, span: place, body: Vec::new(), loops: Vec::new() };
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
        match (closing, &template.tokenize(start + 2, at - 2)[..]) {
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
    span: Span,
    body: Vec<Expr>,
    /// For each open loop: the statements before it, its variable and its iterable.
    loops: Vec<(Vec<Expr>, Pattern, Expr)>,
}

/// A dotted name, a quoted string, or one punctuation character.
struct Token<'t> {
    text: &'t str,
    at: Span,
}

impl Token<'_> {
    fn is_name(&self) -> bool {
        self.text.starts_with(|c: char| c.is_alphabetic() || c == '_')
    }

    fn string(&self) -> Option<Expr> {
        let inside = self.text.strip_prefix(['"', '\''])?.trim_end_matches(['"', '\'']);
        Some(Expr::Str(Sym::new(inside), Span::NOWHERE))
    }

    fn variable(&self) -> Pattern {
        let name = Expr::Str(Sym::new(self.text), Span::NOWHERE);
        Pattern::Index(Expr::Name(sym!("context")), name, Span::NOWHERE)
    }
}

fn call(name: Sym, arguments: [Expr; 2], at: Span) -> Expr {
    Expr::call(Expr::Name(name), arguments.map(Item::Positional).into(), at)
}

/// An expression for each dotted name that is neither a filter nor an argument keyword.
fn variable_reads(words: &[Token]) -> Vec<Expr> {
    let text = |index: usize| words.get(index).map_or("", |word| word.text);
    let value = |(index, word): (usize, &Token)| {
        let is_keyword = text(index + 1) == "=" && text(index + 2) != "=";
        if !word.is_name() || is_keyword || text(index.wrapping_sub(1)) == "|" {
            return None;
        }
        let names = word.text.split('.').map(|name| Expr::Str(Sym::new(name), Span::NOWHERE));
        let keys = words[index + 1..].chunks(3).map_while(|part| match part {
            [open, key, _] if open.text == "[" => key.string(),
            _ => None,
        });
        let part = |holder, name| call(sym!("template_part"), [holder, name], word.at);
        Some(names.chain(keys).take(limits::MEMBER_DEPTH).fold(Expr::Name(sym!("context")), part))
    };
    words.iter().enumerate().filter_map(value).collect()
}

fn union_of(words: &[Token]) -> Expr {
    let all = variable_reads(words).into_iter().map(Item::Positional).collect();
    Expr::call(Expr::Name(sym!("either")), all, Span::NOWHERE)
}

impl<'t> Template<'t> {
    fn tokenize(&self, mut start: usize, end: usize) -> Vec<Token<'t>> {
        let is_in_name = |c: char| c.is_alphanumeric() || c == '_' || c == '.';
        let mut words = Vec::new();
        while let Some(first) = self.text[start..end].chars().next() {
            let rest = &self.text[start..end];
            let length = match first {
                '"' | '\'' => rest[1..].find(first).map_or(rest.len(), |close| close + 2),
                _ if is_in_name(first) => rest.find(|c| !is_in_name(c)).unwrap_or(rest.len()),
                _ => first.len_utf8(),
            };
            let from = self.span.start + start as u32;
            let at = Span { start: from, end: from + length as u32, ..self.span };
            if !first.is_whitespace() && first != '-' {
                words.push(Token { text: &rest[..length], at });
            }
            start += length;
        }
        words
    }

    fn print(&mut self, words: &[Token]) {
        let printed = variable_reads(words)
            .into_iter()
            .map(|value| Expr::Yield(Item::Positional(value).into()));
        self.body.extend(printed);
    }

    fn tag(&mut self, tag: &str, words: &[Token]) {
        let position = |text: &str| words.iter().position(|word| word.text == text);
        match tag {
            "for" if self.loops.len() < limits::NESTING => {
                let (names, over) = words.split_at(position("in").unwrap_or(0));
                let mut names: Vec<_> =
                    names.iter().filter(|word| word.is_name()).map(Token::variable).collect();
                let pattern =
                    if names.len() == 1 { names.remove(0) } else { Pattern::Sequence(names, None) };
                let mut all = variable_reads(over.get(1..).unwrap_or_default()).into_iter();
                let over = match over.get(1).map(|word| word.text) {
                    Some("[" | "(") => Some(Expr::List(all.map(Item::Positional).collect())),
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
                    .and_then(Token::string)
                    .unwrap_or_else(|| union_of(&words[..words.len().min(1)]));
                let at = words.first().map_or(Span::NOWHERE, |word| word.at);
                let page = call(sym!("render_template"), [name, Expr::Name(sym!("context"))], at);
                self.body.push(Expr::Yield(Item::Positional(page).into()));
            }
            _ if NON_PRINTING_TAGS.contains(&tag) => self.body.extend(variable_reads(words)),
            _ if position("as").is_some() => self.bind(words),
            _ => self.print(words),
        }
    }

    /// `a=b c=d`, or `b as a`.
    fn bind(&mut self, words: &[Token]) {
        if let [value @ .., keyword, name] = words
            && keyword.text == "as"
        {
            return self.body.push(Expr::assign(name.variable(), union_of(value)));
        }
        let mut end = words.len();
        for sign in (1..words.len()).rev().filter(|&index| words[index].text == "=") {
            if words[sign - 1].is_name() && sign < end {
                self.body.push(Expr::assign(
                    words[sign - 1].variable(),
                    union_of(&words[sign + 1..end]),
                ));
                end = sign - 1;
            }
        }
    }

    fn end_loop(&mut self) {
        if let Some((before, pattern, over)) = self.loops.pop() {
            let body = Expr::Block(std::mem::replace(&mut self.body, before));
            self.body.push(Expr::Loop(
                Loop { iteration: Some((pattern, over)), body, has_carried_dependency: false }
                    .into(),
            ));
        }
    }
}
