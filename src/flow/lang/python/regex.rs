//! Python's regular expressions, for short constants. Names are often made with look-arounds, which the `regex` crate
//! does not have.

use std::cell::{Cell, RefCell};

const MAX_LENGTH: usize = 200;
const MAX_STEPS: usize = 10_000;

type Choices = Vec<Vec<Node>>;

enum Node {
    /// Ranges of characters, and whether they are the ones that do not match.
    Set(Vec<(char, char)>, bool),
    Start,
    End,
    WordBoundary(bool),
    Group(Option<usize>, Choices),
    Look {
        is_behind: bool,
        is_wanted: bool,
        choices: Choices,
    },
    Repeat {
        node: Box<Node>,
        least: usize,
        most: usize,
        is_greedy: bool,
    },
}

/// The groups of one match, of which the first is the whole.
pub type Groups = Vec<Option<String>>;

/// The text around the matches, and the matches. `None` if the pattern is not understood, or takes too long.
pub fn pieces(pattern: &str, text: &str) -> Option<(Vec<String>, Vec<Groups>)> {
    if pattern.len().max(text.len()) > MAX_LENGTH {
        return None;
    }
    let mut parser = Parser { rest: pattern, groups: 1 };
    let whole = Node::Group(Some(0), parser.choices().filter(|_| parser.rest.is_empty())?);
    let matcher =
        Matcher { text: text.chars().collect(), groups: RefCell::default(), steps: Cell::new(0) };
    let part = |start: usize, end: usize| matcher.text[start..end].iter().collect::<String>();
    let (mut between, mut matches) = (Vec::new(), Vec::new());
    let (mut done, mut at, mut was_empty) = (0, 0, false);
    while at <= matcher.text.len() {
        matcher.groups.replace(vec![None; parser.groups]);
        if !matcher.node(&whole, at, &|end| !was_empty || end > at) {
            (at, was_empty) = (at + 1, false);
            continue;
        }
        let groups = matcher.groups.take();
        let (_, end) = groups[0]?;
        between.push(part(done, at));
        matches.push(groups.iter().map(|group| group.map(|(from, to)| part(from, to))).collect());
        (done, at, was_empty) = (end, end, end == at);
    }
    between.push(part(done, matcher.text.len()));
    (matcher.steps.get() < MAX_STEPS).then_some((between, matches))
}

struct Parser<'p> {
    rest: &'p str,
    groups: usize,
}

impl Parser<'_> {
    fn eat(&mut self, start: &str) -> bool {
        self.rest.strip_prefix(start).map(|rest| self.rest = rest).is_some()
    }

    fn character(&mut self) -> Option<char> {
        let first = self.rest.chars().next()?;
        self.rest = &self.rest[first.len_utf8()..];
        Some(first)
    }

    fn choices(&mut self) -> Option<Choices> {
        let mut all = vec![Vec::new()];
        while !self.rest.is_empty() && !self.rest.starts_with(')') {
            if self.eat("|") {
                all.push(Vec::new());
            } else {
                let node = self.atom()?;
                all.last_mut()?.push(self.repeated(node)?);
            }
        }
        Some(all)
    }

    fn repeated(&mut self, node: Node) -> Option<Node> {
        let (least, most) = if self.eat("*") {
            (0, usize::MAX)
        } else if self.eat("+") {
            (1, usize::MAX)
        } else if self.eat("?") {
            (0, 1)
        } else if self.eat("{") {
            let (bounds, rest) = self.rest.split_once('}')?;
            self.rest = rest;
            let (least, most) = bounds.split_once(',').unwrap_or((bounds, bounds));
            (least.parse().ok()?, if most.is_empty() { usize::MAX } else { most.parse().ok()? })
        } else {
            return Some(node);
        };
        Some(Node::Repeat { node: node.into(), least, most, is_greedy: !self.eat("?") })
    }

    fn atom(&mut self) -> Option<Node> {
        Some(match self.character()? {
            '^' => Node::Start,
            '$' => Node::End,
            '.' => Node::Set(vec![('\n', '\n')], true),
            '(' => self.group()?,
            '[' => self.set()?,
            '\\' => self.escape()?,
            '*' | '+' | '?' => return None,
            other => Node::Set(vec![(other, other)], false),
        })
    }

    fn group(&mut self) -> Option<Node> {
        let look = ["?=", "?!", "?<=", "?<!"].into_iter().find(|start| self.eat(start));
        let node = if let Some(look) = look {
            let (is_behind, is_wanted) = (look.contains('<'), look.ends_with('='));
            Node::Look { is_behind, is_wanted, choices: self.choices()? }
        } else if self.eat("?:") {
            Node::Group(None, self.choices()?)
        } else {
            self.groups += 1;
            Node::Group(Some(self.groups - 1), self.choices()?)
        };
        self.eat(")").then_some(node)
    }

    fn set(&mut self) -> Option<Node> {
        let (is_negated, mut ranges) = (self.eat("^"), Vec::new());
        while ranges.is_empty() || !self.eat("]") {
            match self.character()? {
                '\\' => {
                    let Node::Set(more, false) = self.escape()? else { return None };
                    ranges.extend(more);
                }
                low if !self.rest.starts_with("-]") && self.eat("-") => {
                    ranges.push((low, self.character()?))
                }
                only => ranges.push((only, only)),
            }
        }
        Some(Node::Set(ranges, is_negated))
    }

    fn escape(&mut self) -> Option<Node> {
        let letter = self.character()?;
        let ranges = match letter {
            'A' => return Some(Node::Start),
            'Z' => return Some(Node::End),
            'b' | 'B' => return Some(Node::WordBoundary(letter == 'b')),
            'd' | 'D' => vec![('0', '9')],
            's' | 'S' => vec![(' ', ' '), ('\t', '\r')],
            'w' | 'W' => vec![('a', 'z'), ('A', 'Z'), ('0', '9'), ('_', '_')],
            _ if letter.is_alphanumeric() => return None,
            _ => vec![(letter, letter)],
        };
        Some(Node::Set(ranges, letter.is_uppercase()))
    }
}

struct Matcher {
    text: Vec<char>,
    groups: RefCell<Vec<Option<(usize, usize)>>>,
    steps: Cell<usize>,
}

/// Whether the rest of the pattern matches from a position.
type Rest<'r> = &'r dyn Fn(usize) -> bool;

impl Matcher {
    fn row(&self, nodes: &[Node], at: usize, rest: Rest) -> bool {
        match nodes.split_first() {
            Some((first, others)) => self.node(first, at, &|next| self.row(others, next, rest)),
            None => rest(at),
        }
    }

    fn any(&self, choices: &Choices, at: usize, rest: Rest) -> bool {
        choices.iter().any(|nodes| self.row(nodes, at, rest))
    }

    fn node(&self, node: &Node, at: usize, rest: Rest) -> bool {
        if self.steps.replace(self.steps.get() + 1) >= MAX_STEPS {
            return false;
        }
        let is_word =
            |at: usize| self.text.get(at).is_some_and(|&c| c.is_alphanumeric() || c == '_');
        match node {
            Node::Set(ranges, is_negated) => {
                let is_in = |c: &char| ranges.iter().any(|(low, high)| (low..=high).contains(&c));
                self.text.get(at).is_some_and(|c| is_in(c) != *is_negated) && rest(at + 1)
            }
            Node::Start => at == 0 && rest(at),
            Node::End => at == self.text.len() && rest(at),
            Node::WordBoundary(is_wanted) => {
                ((at > 0 && is_word(at - 1)) != is_word(at)) == *is_wanted && rest(at)
            }
            Node::Group(None, choices) => self.any(choices, at, rest),
            Node::Group(Some(index), choices) => self.any(choices, at, &|end| {
                let old = self.groups.borrow_mut()[*index].replace((at, end));
                let is_match = rest(end);
                if !is_match {
                    self.groups.borrow_mut()[*index] = old;
                }
                is_match
            }),
            Node::Look { is_behind, is_wanted, choices } => {
                let is_there = match is_behind {
                    true => (0..=at).rev().any(|start| self.any(choices, start, &|end| end == at)),
                    false => self.any(choices, at, &|_| true),
                };
                is_there == *is_wanted && rest(at)
            }
            Node::Repeat { node, least, most, is_greedy } => {
                self.repeat(node, (*least, *most), *is_greedy, at, rest)
            }
        }
    }

    fn repeat(
        &self,
        node: &Node,
        times: (usize, usize),
        is_greedy: bool,
        at: usize,
        rest: Rest,
    ) -> bool {
        let (least, most) = times;
        let again = |next| {
            (next > at || least > 0)
                && self.repeat(node, (least.saturating_sub(1), most - 1), is_greedy, next, rest)
        };
        let more = || most > 0 && self.node(node, at, &again);
        let stop = || least == 0 && rest(at);
        let order: [&dyn Fn() -> bool; 2] = if is_greedy { [&more, &stop] } else { [&stop, &more] };
        order.iter().any(|way| way())
    }
}
