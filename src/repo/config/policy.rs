//! The parts of `fieldtrace.toml` that describe data and set rules.

use std::collections::BTreeMap;

use toml::Value;

use super::Config;
use super::file::{self, Spanned, texts};
use crate::Error;
use crate::ledger::policy::{Annotation, Exception, Forbid, Mode};
use crate::ledger::{PERSONAL_PROPERTY, Text};
use crate::text::Source;

pub struct PolicyReader<'s>(pub &'s Source);

impl PolicyReader<'_> {
    fn error<T>(&self, written: &Spanned<T>, message: &str) -> Error {
        Config::error(self.0.position(written.span().start).line, message.into())
    }

    pub fn mode(&self, written: &Spanned<String>) -> Result<Mode, Error> {
        let message =
            "compatibility is NONE, or BACKWARD, FORWARD or FULL, with or without _TRANSITIVE";
        Mode::from_name(written.get_ref()).ok_or_else(|| self.error(written, message))
    }

    fn date(&self, written: &Spanned<Value>) -> Result<Text, Error> {
        let text = match written.get_ref() {
            Value::String(text) => text.clone(),
            Value::Datetime(time) => time.date.map(|date| date.to_string()).unwrap_or_default(),
            _ => String::new(),
        };
        let date = text.parse::<jiff::civil::Date>();
        Ok(date
            .map_err(|_| self.error(written, "write the date as 2027-06-30"))?
            .to_string()
            .into())
    }

    pub fn annotation(&self, written: file::Note, is_of_fields: bool) -> Result<Annotation, Error> {
        let deprecated = written.deprecated.map(|stated| match stated.get_ref() {
            Value::Boolean(truth) => Ok(truth.to_string().into()),
            _ => self.date(&stated),
        });
        let mode = written.compatibility.map(|mode| self.mode(&mode)).transpose()?;
        let stated = [
            ("unit", written.unit),
            ("retention", written.retention),
            ("freshness", written.freshness),
            ("deprecated", deprecated.transpose()?),
            ("compatibility", mode.map(|mode| mode.as_str().into())),
            (
                PERSONAL_PROPERTY,
                written.tags.as_ref().filter(|tags| tags.is_empty()).map(|_| "false".into()),
            ),
        ];
        let properties: BTreeMap<_, _> =
            stated.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect();
        Ok(Annotation {
            at: self.0.position(written.pattern.span().start),
            pattern: written.pattern.into_inner(),
            is_of_fields,
            description: written.description,
            owners: [texts(written.owner), texts(written.owners)].concat(),
            tags: written.tags.unwrap_or_default(),
            properties,
        })
    }

    pub fn forbid(
        &self,
        file::Forbid { tag, kinds, to, unless }: file::Forbid,
    ) -> Result<Forbid, Error> {
        let (to, at) = (texts(to), self.0.position(tag.span().start));
        if kinds.is_empty() && to.is_empty() {
            return Err(self.error(&tag, "say with `kinds` or `to` which places are closed"));
        }
        Ok(Forbid { tag: tag.into_inner(), kinds, to, unless, at })
    }

    pub fn exception(&self, written: file::Exception) -> Result<Exception, Error> {
        let file::Exception { rule, pattern, to, reason, approved_by, until } = written;
        let (until, at) =
            (until.map(|day| self.date(&day)).transpose()?, self.0.position(pattern.span().start));
        Ok(Exception {
            rule,
            pattern: pattern.into_inner(),
            to: texts(to),
            reason,
            approved_by,
            until,
            at,
        })
    }
}
