//! The kinds of value that the tables hold, on their way into a statement and out of a row.

use std::borrow::Cow;

use policy::Timestamp;

use crate::error::{Result, StoreError};

pub(crate) type Row = Vec<Value<'static>>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Value<'a> {
    Null,
    Integer(i64),
    Text(Cow<'a, str>),
    Bytes(Cow<'a, [u8]>),
    /// JSON for a column named `record`, which a database may compress. It is read back as text.
    Record(Cow<'a, str>),
    /// What a column named `signed` holds, which a database may compress too.
    Signed(Cow<'a, [u8]>),
}

impl Value<'_> {
    pub(super) fn to_owned(&self) -> Value<'static> {
        match self {
            Self::Null => Value::Null,
            Self::Integer(number) => Value::Integer(*number),
            Self::Text(text) => Value::Text(text.to_string().into()),
            Self::Bytes(bytes) => Value::Bytes(bytes.to_vec().into()),
            Self::Record(json) => Value::Record(json.to_string().into()),
            Self::Signed(bytes) => Value::Signed(bytes.to_vec().into()),
        }
    }
}

pub(crate) trait Param {
    fn value(&self) -> Value<'_>;
}

/// The parameters of one statement.
pub(crate) trait Params {
    fn values(&self) -> Vec<Value<'_>>;
}

pub(crate) trait Column: Sized {
    fn from_value(value: Value<'static>) -> Option<Self>;
}

/// A row's only column, or a tuple of all of them.
pub(crate) trait FromRow: Sized {
    fn from_row(row: Row) -> Result<Self>;
}

macro_rules! params {
    ($($kind:ty: |$it:ident| $value:expr;)*) => {$(
        impl Param for $kind {
            fn value(&self) -> Value<'_> {
                let $it = self;
                $value
            }
        }
    )*};
}

params! {
    i64: |it| Value::Integer(*it);
    u32: |it| Value::Integer((*it).into());
    bool: |it| Value::Integer((*it).into());
    Timestamp: |it| Value::Integer(it.millis());
    str: |it| Value::Text(it.into());
    String: |it| Value::Text(it.into());
    [u8]: |it| Value::Bytes(it.into());
    Value<'_>: |it| it.clone();
}

impl<P: Param + ?Sized> Param for &P {
    fn value(&self) -> Value<'_> {
        (**self).value()
    }
}

impl<P: Param> Param for Option<P> {
    fn value(&self) -> Value<'_> {
        self.as_ref().map_or(Value::Null, Param::value)
    }
}

impl Params for () {
    fn values(&self) -> Vec<Value<'_>> {
        Vec::new()
    }
}

impl<P: Param, const N: usize> Params for [P; N] {
    fn values(&self) -> Vec<Value<'_>> {
        self.iter().map(Param::value).collect()
    }
}

impl<P: Param> Params for Vec<P> {
    fn values(&self) -> Vec<Value<'_>> {
        self.iter().map(Param::value).collect()
    }
}

macro_rules! columns {
    ($($kind:ty: $variant:ident($it:ident) => $read:expr;)*) => {$(
        impl Column for $kind {
            fn from_value(value: Value<'static>) -> Option<Self> {
                let Value::$variant($it) = value else { return None };
                $read
            }
        }
    )*};
}

columns! {
    i64: Integer(it) => Some(it);
    u32: Integer(it) => it.try_into().ok();
    bool: Integer(it) => Some(it != 0);
    Timestamp: Integer(it) => Some(Self::from_millis(it));
    String: Text(it) => Some(it.into_owned());
}

impl Column for Vec<u8> {
    fn from_value(value: Value<'static>) -> Option<Self> {
        let (Value::Bytes(bytes) | Value::Signed(bytes)) = value else { return None };
        Some(bytes.into_owned())
    }
}

impl<C: Column> Column for Option<C> {
    fn from_value(value: Value<'static>) -> Option<Self> {
        if value == Value::Null { Some(None) } else { C::from_value(value).map(Some) }
    }
}

fn next<C: Column>(row: &mut impl Iterator<Item = Value<'static>>) -> Result<C> {
    let column = row.next().and_then(C::from_value);
    column
        .ok_or_else(|| StoreError::Inconsistent("a column has a value of another kind".to_owned()))
}

impl<C: Column> FromRow for C {
    fn from_row(row: Row) -> Result<Self> {
        next(&mut row.into_iter())
    }
}

/// For tuples of two and more.
macro_rules! tuples {
    ($last:ident $l:ident) => {};
    ($first:ident $f:ident $($kind:ident $it:ident)+) => {
        impl<$first: Param, $($kind: Param),+> Params for ($first, $($kind),+) {
            fn values(&self) -> Vec<Value<'_>> {
                let ($f, $($it),+) = self;
                vec![$f.value(), $($it.value()),+]
            }
        }

        impl<$first: Column, $($kind: Column),+> FromRow for ($first, $($kind),+) {
            fn from_row(row: Row) -> Result<Self> {
                let row = &mut row.into_iter();
                Ok((next::<$first>(row)?, $(next::<$kind>(row)?),+))
            }
        }

        tuples!($($kind $it)+);
    };
}

tuples!(A a B b C c D d E e F f G g H h I i J j K k L l M m N n O o P p);
