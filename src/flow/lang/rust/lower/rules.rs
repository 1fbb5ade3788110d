//! Expands a call of a `macro_rules!` macro: finds the rule that matches, and fills in its template.

use rustc_hash::FxHashMap;

use super::tokens::{Token, split_group, tree_length};
use crate::flow::sym::{Sym, sym};

#[derive(Clone)]
enum Capture<'t> {
    Tokens { tokens: &'t [Token], is_expression: bool },
    Repeated(Vec<Capture<'t>>),
}

type Captures<'t> = FxHashMap<Sym, Capture<'t>>;

/// `$( … ),*`.
struct Repetition<'t> {
    body: &'t [Token],
    separator: Option<Token>,
    sign: Token,
    rest: &'t [Token],
}

pub struct Expander<'b> {
    /// The number that the template's own tokens are given.
    pub expansion: usize,
    /// What `$crate` stands for.
    pub crate_name: Sym,
    /// How many more tokens may be compared or made.
    pub budget: &'b mut usize,
}

impl Expander<'_> {
    /// `rules` is the body of the definition. `None` if no rule matches, or the budget runs out.
    pub fn expand(&mut self, mut rules: &[Token], input: &[Token]) -> Option<Vec<Token>> {
        loop {
            let (pattern, rest) = split_group(rules)?;
            let (template, rest) = split_group(rest.get(1..)?)?;
            let mut captures = Captures::default();
            if self.match_start(pattern, input, &mut captures).is_some_and(<[_]>::is_empty) {
                let mut made = Vec::new();
                self.fill(template, &captures, &mut Vec::new(), &mut made)?;
                return Some(made);
            }
            rules = rest.get(1..)?;
        }
    }

    fn spend(&mut self, tokens: usize) -> Option<()> {
        *self.budget = self.budget.saturating_sub(tokens);
        (*self.budget > 0).then_some(())
    }

    /// Matches a pattern with the start of the input, and returns what is left.
    fn match_start<'t>(
        &mut self,
        mut pattern: &[Token],
        mut input: &'t [Token],
        captures: &mut Captures<'t>,
    ) -> Option<&'t [Token]> {
        while let Some(first) = pattern.first() {
            self.spend(1)?;
            if let Some(repetition) = repetition(pattern) {
                input = self.match_repetition(&repetition, input, captures)?;
                pattern = repetition.rest;
            } else if let [_, name, colon, kind, rest @ ..] = pattern
                && first.is("$")
                && colon.is(":")
            {
                let (tokens, left) = input.split_at(fragment_length(&kind.text, input)?);
                self.spend(tokens.len())?;
                let is_expression = kind.text.starts_with("expr");
                captures.insert(name.text, Capture::Tokens { tokens, is_expression });
                (pattern, input) = (rest, left);
            } else if input.first()?.text != first.text {
                return None;
            } else if let Some((inner, rest)) = split_group(pattern) {
                let (given, left) = split_group(input)?;
                self.spend(given.len())?;
                self.match_start(inner, given, captures).filter(|left| left.is_empty())?;
                (pattern, input) = (rest, left);
            } else {
                (pattern, input) = (&pattern[1..], &input[1..]);
            }
        }
        Some(input)
    }

    fn match_repetition<'t>(
        &mut self,
        repetition: &Repetition,
        mut input: &'t [Token],
        captures: &mut Captures<'t>,
    ) -> Option<&'t [Token]> {
        let mut rounds = Vec::new();
        while !(repetition.sign.is("?") && rounds.len() == 1) {
            let start = match (repetition.separator.filter(|_| !rounds.is_empty()), input) {
                (None, _) => input,
                (Some(separator), [next, rest @ ..]) if next.text == separator.text => rest,
                _ => break,
            };
            let mut round = Captures::default();
            match self.match_start(repetition.body, start, &mut round) {
                Some(left) if left.len() < input.len() => input = left,
                _ => break,
            }
            rounds.push(round);
        }
        self.spend(repetition.body.len())?;
        for name in variables(repetition.body) {
            let each = rounds.iter().filter_map(|round| round.get(&name).cloned());
            captures.insert(name, Capture::Repeated(each.collect()));
        }
        (!rounds.is_empty() || !repetition.sign.is("+")).then_some(input)
    }

    /// `rounds` has the current round of each enclosing repetition.
    fn fill(
        &mut self,
        mut template: &[Token],
        captures: &Captures,
        rounds: &mut Vec<usize>,
        made: &mut Vec<Token>,
    ) -> Option<()> {
        let expansion = self.expansion;
        while let Some(&first) = template.first() {
            self.spend(1)?;
            let own = |text| Token { text, expansion, ..first };
            let name = template.get(1).filter(|_| first.is("$")).map(|name| name.text);
            if let Some(repetition) = repetition(template) {
                self.spend(repetition.body.len())?;
                let count = variables(repetition.body).find_map(|name| {
                    match capture_in(captures, name, rounds)? {
                        Capture::Repeated(all) => Some(all.len()),
                        Capture::Tokens { .. } => None,
                    }
                })?;
                for round in 0..count {
                    let separator = repetition.separator.filter(|_| round > 0);
                    made.extend(separator.map(|token| Token { expansion, ..token }));
                    rounds.push(round);
                    self.fill(repetition.body, captures, rounds, made)?;
                    rounds.pop();
                }
                template = repetition.rest;
            } else if name == Some(sym!("crate")) {
                made.push(own(self.crate_name));
                template = &template[2..];
            } else if let Some(Capture::Tokens { tokens, is_expression }) =
                name.and_then(|name| capture_in(captures, name, rounds))
            {
                self.spend(tokens.len())?;
                template = &template[2..];
                // An expression stays one operand, whatever stands beside it.
                let is_alone = made.last().is_none_or(|last| "([{,;=>:".contains(&*last.text))
                    && template.first().is_none_or(|next| ")]},;".contains(&*next.text));
                let needs_brackets = *is_expression && !is_alone && !is_one_operand(tokens);
                made.extend(needs_brackets.then(|| own(sym!("("))));
                made.extend_from_slice(tokens);
                made.extend(needs_brackets.then(|| own(sym!(")"))));
            } else {
                made.push(own(first.text));
                template = &template[1..];
            }
        }
        Some(())
    }
}

fn capture_in<'c, 't>(
    captures: &'c Captures<'t>,
    name: Sym,
    rounds: &[usize],
) -> Option<&'c Capture<'t>> {
    let mut capture = captures.get(&name)?;
    for &round in rounds {
        if let Capture::Repeated(all) = capture {
            capture = all.get(round)?;
        }
    }
    Some(capture)
}

fn variables(tokens: &[Token]) -> impl Iterator<Item = Sym> {
    tokens.windows(2).filter(|pair| pair[0].is("$") && pair[1].is_word()).map(|pair| pair[1].text)
}

fn repetition(tokens: &[Token]) -> Option<Repetition<'_>> {
    tokens.first().filter(|first| first.is("$"))?;
    let (body, after) = split_group(&tokens[1..])?;
    let is_sign = |token: &Token| matches!(&*token.text, "*" | "+" | "?");
    let (separator, sign, rest) = match after {
        [sign, rest @ ..] if is_sign(sign) => (None, *sign, rest),
        [separator, sign, rest @ ..] if is_sign(sign) => (Some(*separator), *sign, rest),
        _ => return None,
    };
    Some(Repetition { body, separator, sign, rest })
}

fn is_one_operand(mut tokens: &[Token]) -> bool {
    while let Some(first) = tokens.first() {
        let is_link = matches!(&*first.text, "." | "::" | "?" | "(" | "[");
        if !(is_link || first.is_literal() || first.is_word() && !first.is("as")) {
            return false;
        }
        tokens = &tokens[tree_length(tokens)..];
    }
    true
}

/// How many tokens make a fragment of this kind. A long one ends at the first token that may follow it.
fn fragment_length(kind: &str, input: &[Token]) -> Option<usize> {
    if kind == "vis" {
        return Some(match input {
            [word, open, ..] if word.is("pub") && open.is("(") => 1 + tree_length(&input[1..]),
            [word, ..] => usize::from(word.is("pub")),
            [] => 0,
        });
    }
    let first = input.first()?;
    let followers: &[&str] = match kind {
        "tt" => return Some(tree_length(input)),
        "ident" => return (first.is_word() && !first.is("_")).then_some(1),
        "lifetime" => return first.text.starts_with('\'').then_some(1),
        "block" => return first.is("{").then(|| tree_length(input)),
        "literal" => {
            let sign = usize::from(first.is("-"));
            return input.get(sign)?.is_literal().then_some(sign + 1);
        }
        "item" => return item_length(input),
        "ty" | "path" => &[",", ";", "=>", "=", "|", ":", ">", "{", "as", "where"],
        "pat" | "pat_param" => &[",", "=>", "=", "if", "in"],
        "meta" => &[","],
        "stmt" => &[",", ";", "=>"],
        _ if matches!(&*first.text, "@" | "#" | "%" | "?" | "=" | "let") => return None,
        _ => &[",", ";", "=>", ":"],
    };
    let (mut length, mut angles, mut in_parameters) = (0, 0usize, false);
    while let Some(token) = input.get(length) {
        let before = length.checked_sub(1).map_or("", |before| input[before].text.text());
        match &*token.text {
            text if angles == 0 && !in_parameters && followers.contains(&text) => break,
            "<" if angles > 0 || matches!(kind, "ty" | "path") || matches!(before, "" | "::") => {
                angles += 1
            }
            ">" => angles = angles.saturating_sub(1),
            "|" => in_parameters = !in_parameters && matches!(before, "" | "move"),
            _ => {}
        }
        length += tree_length(&input[length..]);
    }
    (length > 0).then_some(length)
}

fn item_length(input: &[Token]) -> Option<usize> {
    let mut length = 0;
    loop {
        let token = input.get(length)?;
        length += tree_length(&input[length..]);
        let goes_on = input.get(length).is_some_and(|next| next.is(";"));
        if token.is(";") || token.is("{") && !goes_on {
            return Some(length);
        }
    }
}
