//! The macros that the repository defines with `macro_rules!`. A call is lowered as its expansion.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use tree_sitter::Node;

use super::rules::Expander;
use super::tokens::{Token, split_group, token_ranges};
use super::{GRAMMAR, RustLowerer, code_children, field};
use crate::flow::ir::{Binding, Expr, Span};
use crate::flow::lang::SourceFile;
use crate::flow::sym::{Sym, sym};
use crate::limits;
use crate::text::path;

#[derive(Default)]
pub struct Macros {
    by_name: FxHashMap<Sym, Vec<Definition>>,
    /// The path and the package of each file.
    files: Vec<(String, usize)>,
    /// The name and the folder of each library crate, sorted.
    crates: Vec<(String, String)>,
    /// The strings in the definitions of each file, which evidence must not show.
    pub literals: FxHashMap<u32, Vec<Range<u32>>>,
}

struct Definition {
    at: Span,
    rules: Vec<Token>,
    /// Other files may call it.
    is_shared: bool,
}

/// The text that is being lowered in place of a call.
pub struct Expansion {
    /// Each token, with its offset in that text.
    tokens: Vec<(usize, Token)>,
    /// The outermost call.
    call: Span,
}

/// Lowered items, and the bindings of those that are not methods.
type Items = (Vec<Expr>, Vec<(Sym, Binding)>);

impl Macros {
    pub fn of(files: &[SourceFile], library_roots: &[(String, usize)]) -> Self {
        let mut macros = Self::default();
        for (name, root) in library_roots {
            macros.crates.push((name.clone(), path::split(files[*root].path).0.into()));
        }
        macros.crates.sort();
        let exported = |file: &SourceFile| {
            let after = file.text.split("#[macro_use]").skip(1);
            after.map(str::trim_start).any(|item| !item.starts_with("extern"))
        };
        let sharing: Vec<_> =
            files.iter().filter(|file| exported(file)).map(|file| file.package).collect();
        for (file, index) in files.iter().zip(0..) {
            macros.files.push((file.path.into(), file.package));
            if file.text.contains("macro_rules!") {
                macros.add_file(file.text, index, sharing.contains(&file.package));
            }
        }
        macros
    }

    pub fn add_file(&mut self, text: &str, file: u32, shares_all: bool) {
        let token = |range: Range<usize>| Token {
            at: Span { file, start: range.start as u32, end: range.end as u32 },
            text: Sym::new(&text[range]),
            expansion: 0,
        };
        let tokens: Vec<_> = token_ranges(text).into_iter().map(token).collect();
        let mut imported = Vec::new();
        for statement in tokens.split(|token| token.is(";")) {
            let names = statement.iter().skip_while(|token| !token.is("use"));
            imported.extend(names.map(|token| token.text));
        }
        let mut next = 0;
        while let [keyword, _, name, body @ ..] = &tokens[next..] {
            let is_exported = tokens[next.saturating_sub(24)..next]
                .iter()
                .any(|token| token.text == sym!("macro_export"));
            next += 1;
            let Some((rules, _)) = keyword.is("macro_rules").then(|| split_group(body)).flatten()
            else {
                continue;
            };
            next += rules.len();
            if !limits::nests_too_deeply(rules.iter().filter_map(bracket)) {
                let literals = rules.iter().filter_map(Token::contents);
                self.literals.entry(file).or_default().extend(literals);
                self.by_name.entry(name.text).or_default().push(Definition {
                    at: name.at,
                    rules: rules.to_vec(),
                    is_shared: shares_all || is_exported || imported.contains(&name.text),
                });
            }
        }
    }

    /// The definition that a call means: the latest before it in its file, or else the nearest in its package.
    /// `head` is the first name of the macro's path, if it has more than one.
    fn find(&self, name: Sym, head: Option<Sym>, call: Span) -> Option<&Definition> {
        let all = self.by_name.get(&name)?;
        let mut local = all.iter().filter(|one| one.at.file == call.file && head.is_none());
        if let Some(latest) = local.rfind(|one| one.at.start < call.start) {
            return Some(latest);
        }
        let (caller, package) = self.files.get(call.file as usize)?;
        let nearness = |one: &Definition| {
            let (path, own_package) = self.files.get(one.at.file as usize)?;
            let is_named = head.is_none_or(|head| {
                matches!(&*head, "crate" | "self" | "super")
                    || self.crates.iter().any(|(name, _)| *name == *head)
                    || path::without_extension(path).split('/').any(|folder| folder == &*head)
            });
            let is_seen = one.is_shared || one.at.file == call.file;
            let shared = path.split('/').zip(caller.split('/')).take_while(|(a, b)| a == b);
            (own_package == package && is_named && is_seen).then(|| shared.count())
        };
        all.iter().rev().filter(|one| nearness(one).is_some()).max_by_key(|one| nearness(one))
    }

    /// The name by which the calling file knows the crate of a definition.
    fn crate_name(&self, definition: Span, call: Span) -> Sym {
        let crate_of = |at: Span| {
            let (file, _) = self.files.get(at.file as usize)?;
            path::ancestors(file)
                .find_map(|folder| self.crates.iter().find(|(_, own)| own == folder))
        };
        match crate_of(definition) {
            Some(own) if Some(own) != crate_of(call) => Sym::new(&own.0),
            _ => sym!("crate"),
        }
    }
}

fn bracket(token: &Token) -> Option<u8> {
    token.text.bytes().next().filter(|byte| b"([{}])".contains(byte))
}

impl Expansion {
    fn token_at(&self, offset: usize) -> Option<&(usize, Token)> {
        let after = self.tokens.partition_point(|(start, _)| *start <= offset);
        self.tokens.get(after.saturating_sub(1))
    }

    /// Where a range was written. One that mixes a template with arguments was written as the call.
    pub fn span(&self, start: usize, end: usize) -> Span {
        let ends = self.token_at(start).zip(self.token_at(end.saturating_sub(1)));
        let Some(((first_offset, first), (last_offset, last))) = ends else { return self.call };
        if first.expansion != last.expansion || first.at.start > last.at.start {
            return self.call;
        }
        let place = |token: &Token, within: usize| token.at.end.min(token.at.start + within as u32);
        Span {
            file: first.at.file,
            start: place(first, start.saturating_sub(*first_offset)),
            end: place(last, end.saturating_sub(*last_offset)),
        }
    }

    pub fn number_at(&self, offset: usize) -> usize {
        self.token_at(offset).map_or(0, |(_, token)| token.expansion)
    }
}

impl RustLowerer<'_> {
    /// `None` unless the call is of an own macro that expands to statements or an expression.
    pub(super) fn expanded_code(&mut self, call: Node) -> Option<Expr> {
        self.lower_expansion(call, ("fn f(){", "}"), |it, file| {
            Some(it.block(field(file.named_child(0)?, "body")?))
        })
    }

    pub(super) fn expanded_items(&mut self, call: Node) -> Option<Items> {
        self.lower_expansion(call, ("", ""), |it, file| Some(it.items(file)))
    }

    /// `wrapper` is the text before and after the expansion that makes it a whole file.
    fn lower_expansion<T>(
        &mut self,
        call: Node,
        wrapper: (&str, &str),
        lower: impl FnOnce(&mut RustLowerer, Node) -> Option<T>,
    ) -> Option<T> {
        let at = self.state.expansion.as_ref().map_or(self.at(call), |outer| outer.call);
        let (given, made) = self.expand(call, at)?;
        let (mut text, mut tokens) = (String::from(wrapper.0), Vec::<(usize, Token)>::new());
        for token in made {
            // Signs that stood together, as in `>>`, stay together.
            if tokens.last().is_some_and(|(_, last)| last.at.end != token.at.start)
                || token.is_word()
            {
                text.push(' ');
            }
            tokens.push((text.len(), token));
            text += &token.text;
        }
        text += wrapper.1;
        if limits::nests_too_deeply(tokens.iter().filter_map(|(_, token)| bracket(token))) {
            return None;
        }
        let tree = GRAMMAR.parse(&text).filter(|tree| !tree.root_node().has_error())?;
        if !self.state.common.enter() {
            return None;
        }
        for literal in given.iter().filter_map(Token::contents) {
            self.add_literal(literal);
        }
        let outer = self.state.expansion.replace(Rc::new(Expansion { tokens, call: at }));
        self.state.expansion_depth += 1;
        let mut inner =
            RustLowerer { text: &text, offset: 0, macros: self.macros, state: self.state };
        let lowered = lower(&mut inner, tree.root_node());
        self.state.expansion_depth -= 1;
        self.state.expansion = outer;
        self.state.common.leave();
        lowered
    }

    /// The tokens that a call is given, and those that it expands to.
    fn expand(&mut self, call: Node, at: Span) -> Option<(Vec<Token>, Vec<Token>)> {
        if self.macros.by_name.is_empty() || self.state.expansion_depth >= limits::CODE_EXPANSIONS {
            return None;
        }
        let written = self.source(field(call, "macro")?).split("::").map(str::trim);
        let mut path: Vec<_> = written.filter(|name| !name.is_empty()).map(Sym::new).collect();
        if let Some(whole) = self.state.imported.get(path.first()?) {
            path.splice(..1, whole.iter().copied());
        }
        let (&name, holders) = path.split_last()?;
        let definition = self.macros.find(name, holders.first().copied(), at)?;
        let tree = code_children(call).pop()?;
        let (text, start) = (self.source(tree), tree.start_byte());
        let token = |range: Range<usize>| Token {
            at: self.span(start + range.start..start + range.end),
            expansion: self.expansion_at(start + range.start),
            text: Sym::new(&text[range]),
        };
        let given: Vec<_> = token_ranges(text).into_iter().map(token).collect();
        self.state.expansion_count += 1;
        let mut expander = Expander {
            expansion: self.state.expansion_count,
            crate_name: self.macros.crate_name(definition.at, at),
            budget: &mut self.state.expansion_budget,
        };
        let made = expander.expand(&definition.rules, split_group(&given)?.0)?;
        Some((given, made))
    }
}
