/// Declares a set of options: private fields with defaults, and a setter for each that carries its documentation.
#[doc(hidden)]
#[macro_export]
macro_rules! options {
    ($(#[$about:meta])* pub struct $name:ident { $($fields:tt)* }) => {
        $crate::options! { @without_equality $(#[$about])* #[derive(PartialEq)] pub struct $name { $($fields)* } }
    };
    (@without_equality $(#[$about:meta])* pub struct $name:ident { $($(#[$doc:meta])* $field:ident: $kind:ty = $default:expr,)* }) => {
        $(#[$about])*
        #[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
        #[serde(default, deny_unknown_fields)]
        #[must_use]
        pub struct $name {
            $(pub(crate) $field: $kind,)*
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $default,)* }
            }
        }

        impl $name {$(
            $(#[$doc])*
            #[doc = concat!("\n\nThe default is `", stringify!($default), "`.")]
            pub fn $field(mut self, $field: $kind) -> Self {
                self.$field = $field;
                self
            }
        )*}
    };
}
