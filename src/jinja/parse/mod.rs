//! The one place that touches minijinja's parser.

mod convert;
mod edits;

use std::sync::Arc;

use minijinja::machinery::{self, Token, ast};
use minijinja::syntax::SyntaxConfig;

use super::evaluator::{Failure, FailureKind};
use super::tree::{Origin, Template};
use crate::limits;
use convert::Converter;
use edits::Edits;

impl Template {
    pub fn parse(origin: Arc<Origin>) -> Result<Self, Box<Failure>> {
        Self::parse_text(origin.clone(), origin.text())
    }

    /// The macros of a file that does not parse as a whole. dbt ignores what stands between them.
    pub fn parse_macros_separately(origin: &Arc<Origin>) -> Vec<Result<Self, Box<Failure>>> {
        let text = origin.text();
        let tag = |word: &'static str| {
            text.match_indices("{%").map(|(at, _)| at).filter(move |at| {
                text[at + 2..].trim_start_matches(['-', '+']).trim_start().starts_with(word)
            })
        };
        let one = |start: usize| {
            let last = tag("endmacro").find(|&at| at > start).unwrap_or(text.len());
            let end = text[last..].find("%}").map_or(text.len(), |close| last + close + 2);
            Self::parse_text(origin.clone(), &format!("{}{}", " ".repeat(start), &text[start..end]))
        };
        let is_commented = |at: &usize| text[..*at].rfind("{#") > text[..*at].rfind("#}");
        tag("macro")
            .take(limits::TEMPLATE_REPAIRS)
            .filter(|at| !is_commented(at))
            .map(one)
            .collect()
    }

    /// `text` has the origin's offsets.
    fn parse_text(origin: Arc<Origin>, text: &str) -> Result<Self, Box<Failure>> {
        let failure = |cause, offset: usize, message: String| {
            Box::new(Failure {
                kind: cause,
                at: origin.position(offset as u32),
                in_macro: None,
                message,
            })
        };
        if text.len() > limits::TEMPLATE_BYTES {
            let message =
                format!("the template is larger than {} MB", limits::TEMPLATE_BYTES >> 20);
            return Err(failure(FailureKind::Limit, 0, message));
        }
        if text.len() > limits::TEMPLATE_CHAIN
            && let Some(offset) = overlong_chain(text)
        {
            let message =
                format!("the template has more than {} operators in a row", limits::TEMPLATE_CHAIN);
            return Err(failure(FailureKind::Limit, offset, message));
        }
        let convert = |text: &str, edits: &Edits| {
            let tree = machinery::parse(text, "", syntax())?;
            let converter = Converter { origin: &origin, text, edits };
            Ok(if let ast::Stmt::Template(root) = &tree {
                converter.nodes(&root.children)
            } else {
                Vec::new()
            })
        };
        let nodes = convert(text, &Edits::default()).or_else(|_: minijinja::Error| {
            let edits = Edits::of(text);
            convert(&edits.text, &edits)
        });
        match nodes {
            Ok(nodes) => Ok(Self { nodes: nodes.into(), origin }),
            Err(error) => {
                let detail = error.detail().unwrap_or("it is not valid");
                let cause = if detail.contains("recursion") {
                    FailureKind::Limit
                } else {
                    FailureKind::Error
                };
                Err(failure(
                    cause,
                    error.range().map_or(0, |range| range.start),
                    format!("not valid Jinja: {detail}"),
                ))
            }
        }
    }

    /// Each `{{ … }}` of a template that does not parse as a whole, as far as it parses alone.
    pub fn parse_expressions_separately(origin: &Origin) -> Vec<Self> {
        let text = origin.text();
        let part = |(start, _): (usize, &str)| {
            let near = &text[start..text.floor_char_boundary(start + 500)];
            let tag = &near[..near.find("}}")? + 2];
            Self::parse(Arc::new(Origin::Embedded(origin.position(start as u32)?, tag.into()))).ok()
        };
        text.match_indices("{{").take(10_000).filter_map(part).collect()
    }
}

/// Where a chain gets too long. The parser bounds brackets, but not the depth of `a + b + …`.
fn overlong_chain(text: &str) -> Option<usize> {
    // For each open bracket: the tokens of its present item, and the most of any item so far.
    let (mut open, mut own, mut branches) = (Vec::new(), (0, 0), 0);
    for (token, span) in machinery::tokenize(text, false, syntax()).map_while(Result::ok) {
        match token {
            Token::BlockStart | Token::VariableStart => (open, own) = (Vec::new(), (0, 0)),
            Token::ParenOpen | Token::BracketOpen | Token::BraceOpen => {
                open.push(std::mem::take(&mut own))
            }
            Token::ParenClose | Token::BracketClose | Token::BraceClose => {
                let (length, most) = open.pop().unwrap_or_default();
                own = (length + 1 + own.0.max(own.1), most);
            }
            Token::Comma => own = (0, own.0.max(own.1)),
            Token::Ident("elif") => branches += 1,
            _ => own.0 += 1,
        }
        if own.0.max(branches) > limits::TEMPLATE_CHAIN {
            return Some(span.start_offset as usize);
        }
    }
    None
}

fn syntax() -> SyntaxConfig {
    SyntaxConfig::default()
}
