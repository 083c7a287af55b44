//! The structs of DLPack. The header has them from `dlpack.h`, or else from `cbindgen.toml`.

use std::ffi::c_void;

use imageiter::DType;

const CPU: i32 = 1;

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct DLTensor {
    pub data: *mut c_void,
    pub device: DLDevice,
    pub ndim: i32,
    pub dtype: DLDataType,
    pub shape: *mut i64,
    /// In numbers, not in bytes.
    pub strides: *mut i64,
    pub byte_offset: u64,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct DLDevice {
    device_type: i32,
    device_id: i32,
}

impl Default for DLDevice {
    fn default() -> Self {
        Self { device_type: CPU, device_id: 0 }
    }
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct DLDataType {
    code: u8,
    bits: u8,
    lanes: u16,
}

impl From<DType> for DLDataType {
    fn from(dtype: DType) -> Self {
        let code = match dtype {
            DType::I8 | DType::I16 | DType::I32 | DType::I64 => 0,
            DType::F16 | DType::F32 | DType::F64 => 2,
            DType::BF16 => 4,
            _ => 1,
        };
        Self { code, bits: 8 * dtype.size() as u8, lanes: 1 }
    }
}

#[repr(C)]
pub struct DLManagedTensor {
    dl_tensor: DLTensor,
    manager_ctx: *mut c_void,
    deleter: unsafe extern "C" fn(*mut Self),
}

impl DLManagedTensor {
    /// `owner` keeps all that the tensor points to, until the deleter is called.
    pub(crate) fn holding<T: Send>(dl_tensor: DLTensor, owner: T) -> Box<Self> {
        unsafe extern "C" fn delete<T>(tensor: *mut DLManagedTensor) {
            if tensor.is_null() {
                return;
            }
            // SAFETY: DLPack calls a tensor's deleter once, with that tensor, and `holding` made both boxes.
            let boxes = unsafe { (Box::from_raw((*tensor).manager_ctx.cast::<T>()), Box::from_raw(tensor)) };
            crate::status::free(boxes);
        }

        Box::new(Self { dl_tensor, manager_ctx: Box::into_raw(Box::new(owner)).cast(), deleter: delete::<T> })
    }
}
