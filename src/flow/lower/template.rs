//! Lowers Jinja and Django templates. Their expressions differ, but they share tags and dotted
//! names, which are enough to tell what a page prints.

use crate::flow::ir::{Expr, Item, Loop, Operator, Pattern, Span};
use crate::flow::sym::{Sym, sym};
use crate::limits;

/// Tags that evaluate their expressions without printing them.
const NON_PRINTING_TAGS: &[&str] = &["if", "elif", "block", "load", "macro", "from", "import"];

/// The arguments of a call are looked for this far.
const MAX_ARGUMENT_WORDS: usize = 64;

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
            ("%}", [tag, rest @ ..]) => template.tag(tag, rest),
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

/// The word at `index`, if it is a dotted name and neither a filter nor an argument keyword.
fn variable_read(words: &[Token], index: usize) -> Option<Expr> {
    let word = words.get(index)?;
    if !word.is_name() || is_keyword(words, index) || text_at(words, index.wrapping_sub(1)) == "|" {
        return None;
    }
    let names = word.text.split('.').map(|name| Expr::Str(Sym::new(name), Span::NOWHERE));
    let keys = words[index + 1..].chunks(3).map_while(|part| match part {
        [open, key, _] if open.text == "[" => key.string(),
        _ => None,
    });
    let part = |holder, name| call(sym!("template_part"), [holder, name], word.at);
    Some(names.chain(keys).take(limits::MEMBER_DEPTH).fold(Expr::Name(sym!("context")), part))
}

fn text_at<'t>(words: &[Token<'t>], index: usize) -> &'t str {
    words.get(index).map_or("", |word| word.text)
}

fn is_keyword(words: &[Token], index: usize) -> bool {
    text_at(words, index + 1) == "=" && text_at(words, index + 2) != "="
}

fn operand(words: &[Token], index: usize) -> Expr {
    variable_read(words, index).or_else(|| words.get(index)?.string()).unwrap_or_default()
}

/// The operands of a tag, or of a call up to its closing bracket. Filters on them are left out.
fn arguments(words: &[Token]) -> Vec<Item> {
    let mut all = Vec::new();
    for (index, word) in words.iter().enumerate().take(MAX_ARGUMENT_WORDS) {
        let before = text_at(words, index.wrapping_sub(1));
        let is_operand = word.text.starts_with(|c: char| c.is_alphanumeric() || "_\"'".contains(c));
        if matches!(word.text, ")" | "as") {
            break;
        } else if is_operand && !is_keyword(words, index) && !matches!(before, "|" | ":" | "[") {
            let value = operand(words, index);
            all.push(match before {
                "=" => Item::Named(Sym::new(text_at(words, index.wrapping_sub(2))), value),
                _ => Item::Positional(value),
            });
        }
    }
    all
}

/// Calls the tag, filter or function of this name, if the application has registered one.
fn registered_call(name: &Token, arguments: impl IntoIterator<Item = Item>) -> Expr {
    let first = [Expr::Str(Sym::new(name.text), Span::NOWHERE), Expr::Name(sym!("context"))];
    let all = first.map(Item::Positional).into_iter().chain(arguments).collect();
    Expr::call(Expr::Name(sym!("template_call")), all, name.at)
}

/// Applies a filter to what an expression gives. One that is not registered changes nothing.
fn add_filter(subject: &mut Expr, name: &Token, more: Vec<Item>) {
    let latest = || Expr::Name(sym!("filtered"));
    let keep = |value| Expr::assign(Pattern::Name(sym!("filtered")), value);
    let given = registered_call(name, [Item::Positional(latest())].into_iter().chain(more));
    let step = keep(Expr::Operation(Operator::Or, vec![given, latest()], Span::NOWHERE));
    match subject {
        Expr::Block(steps) => steps.push(step),
        _ => *subject = Expr::Block(vec![keep(std::mem::take(subject)), step]),
    }
}

/// An expression for each variable with its filters, and for what each function gives.
fn variable_reads(words: &[Token]) -> Vec<Expr> {
    let (mut all, mut subject) = (Vec::new(), None);
    for (index, word) in words.iter().enumerate().filter(|(_, word)| word.is_name()) {
        let (before, after) = (text_at(words, index.wrapping_sub(1)), text_at(words, index + 1));
        let rest = words.get(index + 2..).unwrap_or_default();
        if before == "|" {
            let more = match after {
                ":" => vec![Item::Positional(operand(words, index + 2))],
                "(" => arguments(rest),
                _ => Vec::new(),
            };
            let position = *subject.get_or_insert_with(|| {
                all.push(operand(words, index.wrapping_sub(2)));
                all.len() - 1
            });
            add_filter(&mut all[position], word, more);
        } else if let Some(read) = variable_read(words, index) {
            if before != ":" {
                subject = Some(all.len());
            }
            all.push(read);
            if after == "(" && !word.text.contains('.') {
                all.push(registered_call(word, arguments(rest)));
            }
        }
    }
    all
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

    fn tag(&mut self, name: &Token, words: &[Token]) {
        let tag = name.text;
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
            _ if words.is_empty() && (tag.starts_with("end") || tag == "else") => {}
            _ => {
                let given = registered_call(name, arguments(words));
                if let [value @ .., keyword, variable] = words
                    && keyword.text == "as"
                {
                    let both = call(sym!("either"), [given, union_of(value)], Span::NOWHERE);
                    return self.body.push(Expr::assign(variable.variable(), both));
                }
                self.body.push(Expr::Yield(Item::Positional(given).into()));
                self.print(words);
            }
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
