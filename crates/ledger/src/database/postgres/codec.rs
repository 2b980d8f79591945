//! The tables' values in PostgreSQL's types.

use std::error::Error;

use bytes::BytesMut;
use tokio_postgres::types::{Format, FromSql, IsNull, ToSql, Type, to_sql_checked};

use crate::database::value::{Row, Value};

type Failure = Box<dyn Error + Sync + Send>;

/// PostgreSQL's text cannot hold NUL, and an agent's key can. JSON has neither of these, so
/// records and their hashes are stored as they are.
const ESCAPES: [(&str, &str); 2] = [("\u{1}", "\u{1}1"), ("\0", "\u{1}0")];

pub(super) fn bound<'a>(params: &'a [Value]) -> Vec<&'a (dyn ToSql + Sync)> {
    params.iter().map(|value| value as _).collect()
}

/// A parameter of a statement that was not prepared. Its type is not known here, so it goes as text.
#[derive(Debug)]
pub(super) struct Untyped<'a>(&'a Value<'a>);

pub(super) fn untyped<'a>(params: &'a [Value]) -> Vec<Untyped<'a>> {
    params.iter().map(Untyped).collect()
}

/// With the type that leaves it to the server.
pub(super) fn bound_untyped<'a>(params: &'a [Untyped]) -> Vec<(&'a (dyn ToSql + Sync), Type)> {
    params.iter().map(|value| (value as _, Type::UNKNOWN)).collect()
}

impl ToSql for Untyped<'_> {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, Failure> {
        let text = match self.0 {
            Value::Integer(number) => number.to_string(),
            Value::Bytes(bytes) | Value::Signed(bytes) => format!(r"\x{}", hex::encode(bytes)),
            other => return other.to_sql(&Type::TEXT, out),
        };
        text.to_sql(&Type::TEXT, out)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, _: &Type) -> Format {
        Format::Text
    }

    to_sql_checked!();
}

pub(super) fn decoded(row: &tokio_postgres::Row) -> Result<Row, tokio_postgres::Error> {
    let value = |(at, column): (usize, &tokio_postgres::Column)| {
        Ok(match row.try_get(at)? {
            Value::Bytes(bytes) if column.name() == "signed" => Value::Signed(bytes),
            value => value,
        })
    };
    row.columns().iter().enumerate().map(value).collect()
}

impl ToSql for Value<'_> {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> Result<IsNull, Failure> {
        match self {
            Self::Null => Ok(IsNull::Yes),
            Self::Integer(number) if *kind == Type::INT4 => {
                i32::try_from(*number)?.to_sql(kind, out)
            }
            Self::Integer(number) => number.to_sql_checked(kind, out),
            Self::Text(text) => {
                let escape = |text: String, (plain, escaped)| text.replace(plain, escaped);
                ESCAPES.into_iter().fold(text.to_string(), escape).to_sql_checked(kind, out)
            }
            Self::Bytes(bytes) | Self::Signed(bytes) => (&**bytes).to_sql_checked(kind, out),
            Self::Record(json) => (&**json).to_sql_checked(kind, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl FromSql<'_> for Value<'static> {
    fn from_sql(kind: &Type, raw: &[u8]) -> Result<Self, Failure> {
        Ok(match *kind {
            Type::INT4 => Self::Integer(i32::from_sql(kind, raw)?.into()),
            Type::INT8 => Self::Integer(i64::from_sql(kind, raw)?),
            Type::BYTEA => Self::Bytes(raw.to_vec().into()),
            _ => {
                let unescape = |text: String, (plain, escaped)| text.replace(escaped, plain);
                let text = String::from_sql(kind, raw)?;
                Self::Text(ESCAPES.into_iter().rev().fold(text, unescape).into())
            }
        })
    }

    fn from_sql_null(_: &Type) -> Result<Self, Failure> {
        Ok(Self::Null)
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}
