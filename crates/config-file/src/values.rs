//! The second pass over a file: serde_yaml reads its values, in step with the outline.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Number, Value};

use crate::Mistake;
use crate::outline::{MERGE_KEY, Node, Place, Shape};
use crate::syntax::unreadable;

pub(crate) fn read(text: &str, root: &Node) -> Result<Value, Box<Mistake>> {
    Reader(root).deserialize(serde_yaml::Deserializer::from_str(text)).map_err(|error| {
        let place = error.location().map_or(Place::TOP, |at| Place::of_offset(text, at.index()));
        Box::new(unreadable(text, place, &error.to_string(), 0))
    })
}

struct Reader<'a>(&'a Node);

impl Reader<'_> {
    /// A number that JSON cannot hold, such as an address made of digits, stays as it was typed.
    fn as_written<E: Error>(&self) -> Result<Value, E> {
        match &self.0.shape {
            Shape::Scalar(text) => Ok(text.as_str().into()),
            _ => Err(ambiguous()),
        }
    }
}

/// The two parsers saw different structures, so neither reading can be trusted.
fn ambiguous<E: Error>() -> E {
    E::custom("this can be read in two ways")
}

impl<'de> DeserializeSeed<'de> for Reader<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Reader<'_> {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a value without a tag")
    }

    fn visit_unit<E: Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i128<E: Error>(self, _: i128) -> Result<Value, E> {
        self.as_written()
    }

    fn visit_u128<E: Error>(self, _: u128) -> Result<Value, E> {
        self.as_written()
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Value, E> {
        let whole = matches!(&self.0.shape, Shape::Scalar(text) if !text.contains(['.', 'e', 'E']));
        match Number::from_f64(value) {
            Some(number) if !whole => Ok(number.into()),
            _ => self.as_written(),
        }
    }

    fn visit_str<E: Error>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        let Shape::List(items) = &self.0.shape else { return Err(ambiguous()) };
        let mut next = |item| list.next_element_seed(Reader(item))?.ok_or_else(ambiguous);
        items.iter().map(|item| next(item)).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let Shape::Map(entries) = &self.0.shape else { return Err(ambiguous()) };
        let mut map = Map::new();
        while let Some(key) = access.next_key::<String>()? {
            let entry = entries.get(&key).ok_or_else(ambiguous)?;
            let value = access.next_value_seed(Reader(&entry.value))?;
            if key == MERGE_KEY {
                fill_in(&mut map, value);
            } else {
                map.insert(key, value);
            }
        }
        Ok(map.into())
    }
}

fn fill_in(map: &mut Map<String, Value>, source: Value) {
    match source {
        Value::Array(sources) => sources.into_iter().for_each(|source| fill_in(map, source)),
        Value::Object(entries) => entries.into_iter().for_each(|(key, value)| {
            map.entry(key).or_insert(value);
        }),
        _ => {}
    }
}
