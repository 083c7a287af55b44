/// Makes `Transform` of a list of steps. Each line is `file::Name` in one of three forms:
///
/// - `Name(Name)` for a step whose options are a public struct with setters. The file's public names are exported.
/// - `Name { field: Type }` for a few fields, which the file's own struct repeats.
/// - `Name` for none.
macro_rules! steps {
    ($($(#[$about:meta])* $file:ident::$name:ident $(($options:ident))? $({ $($field:ident: $kind:ty),* })?,)*) => {
        $(
            mod $file;
            #[allow(unused_imports, reason = "not every file has public names")]
            pub use $file::*;
        )*

        /// One step on an image. Random ones draw from the sample's stream, in the order of the steps.
        ///
        /// Crops, flips and one resize in a row cost a single pass, and only the pixels that they need are decoded.
        /// Boxes follow every step but a user's own. A range is a pair of least and most.
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case", deny_unknown_fields)]
        #[non_exhaustive]
        #[allow(missing_docs, reason = "each variant explains its fields")]
        pub enum Transform {
            $($(#[$about])* $name $(($options))? $({ $($field: $kind),* })?,)*
            /// Does a step to this share of the images.
            Sometimes { probability: f64, transform: Box<Transform> },
            /// Several steps as one, as for `Sometimes` or `OneOf`.
            Compose(Vec<Transform>),
            /// One of some steps.
            OneOf(OneOf),
            /// The user's own code. It is the one step that cannot be serialized.
            #[serde(skip)]
            Custom(Custom),
        }

        impl Transform {
            /// The name of its variant.
            pub(crate) fn name(&self) -> &'static str {
                match self {
                    $(Self::$name { .. } => stringify!($name),)*
                    Self::Sometimes { .. } => "Sometimes",
                    Self::Compose(_) => "Compose",
                    Self::OneOf(_) => "OneOf",
                    Self::Custom(_) => "Custom",
                }
            }

            /// `None` for a user's own step, and for one that holds others.
            pub(crate) fn single(&self) -> Option<Arc<dyn Step>> {
                $(list_macro::steps!(@return_if self is $file::$name $(($options))? $({ $($field),* })?);)*
                None
            }
        }
    };
    (@return_if $step:ident is $file:ident::$name:ident($options:ident)) => {
        if let Self::$name(options) = $step {
            return Some(Arc::new(options.to_owned()));
        }
    };
    (@return_if $step:ident is $file:ident::$name:ident $({ $($field:ident),* })?) => {
        if let Self::$name { $($($field),*)? } = $step {
            return Some(Arc::new($file::$name { $($($field: $field.to_owned()),*)? }));
        }
    };
}

pub(super) use steps;
