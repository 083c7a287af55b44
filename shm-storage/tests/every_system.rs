//! One suite for all backends.
#![allow(missing_docs)]

mod common;

use std::time::Duration;

use common::{assert_finished, child};
use shm_storage::{Array, Attachment, Channel, Circulating, Error, Frozen, Pool, RawSegment, Segment};

fn filled(len: usize, byte: u8) -> Segment {
    let mut segment = Segment::new(len).unwrap();
    assert!(
        segment.len() == len && segment.iter().all(|&byte| byte == 0) && segment.as_ptr().addr().is_multiple_of(4096)
    );
    segment.fill(byte);
    segment
}

fn only<T: TryFrom<Attachment, Error = Error>>(channel: &mut Channel) -> shm_storage::Result<T> {
    channel.receive()?.attachments.remove(0).try_into()
}

/// MXNet's spawned workers got "Permission denied" (apache/mxnet issue 20959).
#[test]
fn a_spawned_child_maps_what_it_is_sent_and_sends_it_back() {
    let (mut channel, child) = child(|mut parent| {
        assert!(Channel::from_parent().unwrap().is_none());
        let message = parent.receive().unwrap();
        let change = |attachment: Attachment| {
            let mut segment = Segment::try_from(attachment).unwrap();
            segment.iter_mut().for_each(|byte| *byte += 1);
            segment.into()
        };
        parent.send(&message.bytes, message.attachments.into_iter().map(change)).unwrap();
    });
    let (lengths, long_text) = ([1, 0, 4097, 3 << 20], vec![9; 5 << 20]);
    channel.send(&long_text, lengths.map(|len| filled(len, 7).into())).unwrap();
    let reply = channel.receive().unwrap();
    assert!(reply.bytes == long_text && reply.attachments.len() == 4);
    for (attachment, len) in reply.attachments.into_iter().zip(lengths) {
        assert!(*Segment::try_from(attachment).unwrap() == vec![8; len]);
    }
    assert_finished(child);
}

/// MXNet needed the sender to outlive the hand-over (apache/mxnet pull request 11159).
#[test]
fn the_sender_may_drop_and_be_killed_before_the_receiver_maps() {
    let marker = |id: u32| std::env::temp_dir().join(format!("shm-storage-sent-{id}"));
    let (mut channel, mut child) = child(|mut parent| {
        (0..3).for_each(|number| parent.send(&[number], [filled(10_000, number).freeze().into()]).unwrap());
        std::fs::write(marker(std::process::id()), "").unwrap();
        let _ = parent.receive();
    });
    while std::fs::remove_file(marker(child.id())).is_err() {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(5));
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(matches!(channel.send(b"late", [filled(5, 1).into()]), Err(Error::Closed)));
    (0..3).for_each(|number| assert_eq!(only::<Frozen>(&mut channel).unwrap()[9999], number));
    assert!(matches!(channel.receive(), Err(Error::Closed)));
}

#[test]
fn arrays_are_checked_on_receipt() {
    let (mut channel, child) = child(|mut parent| {
        let refusal = |result: shm_storage::Result<Array<f32>>| result.unwrap_err().to_string();
        assert!(refusal(only(&mut parent)).contains("array of float32, but one of int32"));
        assert!(refusal(only(&mut parent)).contains("plain bytes"));
        assert!(only::<Array<i32, Segment>>(&mut parent).unwrap_err().to_string().contains("expected a Segment"));
        let array: Array<i32> = only(&mut parent).unwrap();
        assert_eq!((array.shape(), &array[..]), (&[2, 3][..], &[0, 0, 0, 0, -5, 0][..]));
        #[cfg(feature = "ndarray")]
        assert_eq!(array.view()[[1, 1]], -5);
    });
    let mut array = Array::<i32, _>::zeros([2, 3]).unwrap();
    array[4] = -5;
    let array = array.freeze();
    for attachment in [array.clone().into(), filled(24, 0).freeze().into(), array.clone().into(), array.into()] {
        channel.send(b"", [attachment]).unwrap();
    }
    assert_finished(child);
    assert!(
        Array::<f64, _>::new(filled(15, 0), [2])
            .unwrap_err()
            .to_string()
            .contains("needs 16 aligned bytes, but the segment has 15")
    );
    assert!(Array::<u8, _>::zeros([0, usize::MAX]).is_err());
}

#[test]
#[allow(unsafe_code)]
fn a_raw_segment_is_the_same_memory_on_both_sides() {
    let (mut channel, child) = child(|mut parent| {
        let raw: RawSegment = only(&mut parent).unwrap();
        // SAFETY: the parent does not touch the segment until this process has ended.
        unsafe { raw.as_ptr().cast::<u8>().add(99).write(5) };
    });
    let raw = filled(100, 1).into_raw();
    channel.send(b"", [raw.clone().into()]).unwrap();
    assert_finished(child);
    // SAFETY: the only other holder has ended.
    assert_eq!(unsafe { &(&*raw.as_ptr())[98..] }, [1, 5]);
}

#[test]
fn what_cannot_be_sent_is_refused_and_the_channel_goes_on() {
    let (mut channel, child) = child(|mut parent| assert_eq!(parent.receive().unwrap().bytes, b"fine"));
    let frozen = filled(10, 3).freeze();
    assert!(
        channel.send(b"", (0..65).map(|_| frozen.clone().into())).unwrap_err().to_string().contains("65 attachments")
    );
    frozen.close_handle();
    assert!(channel.send(b"", [frozen.clone().into()]).unwrap_err().to_string().contains("handle was closed"));
    assert!(channel.receive_within(Duration::from_millis(5)).unwrap().is_none());
    channel.send(b"fine", []).unwrap();
    assert_eq!(frozen[9], 3);
    assert_finished(child);
}

#[test]
fn a_pool_recycles_up_to_its_cap_but_never_what_another_process_may_hold() {
    let (mut channel, child) = child(|mut parent| {
        let kept: Frozen = only(&mut parent).unwrap();
        parent.receive().unwrap();
        assert_eq!(kept[0], 1);
    });
    let pool = Pool::new(10_000);
    pool.take(6000).unwrap().fill(1);
    let again = pool.take(5000).unwrap();
    assert_eq!((again.len(), again[0], pool.bytes()), (6000, 1, 6000));
    assert!(matches!(pool.take(4001), Err(Error::Limit(message)) if message.contains("cap of 10000 bytes")));

    channel.send(b"", [again.freeze().into()]).unwrap();
    assert_eq!(pool.bytes(), 0);
    pool.take(6000).unwrap().fill(2);
    channel.send(b"look", []).unwrap();
    assert_finished(child);

    let ticket = pool.take(6000).unwrap().into_raw().ticket();
    assert!(ticket.matches(&pool.take(1).unwrap().into_raw().ticket()));
    assert_eq!((pool.take(9000).unwrap().len(), pool.bytes(), ticket.is_expired()), (9000, 9000, true));
}

#[test]
fn more_than_the_machine_has_is_an_error() {
    assert!(matches!(Segment::new(usize::MAX / 4), Err(Error::Limit(message)) if message.contains("bytes of memory")));
}

#[test]
fn a_circulating_block_is_free_again_once_both_ends_have_let_go() {
    let (sender, handle) = Circulating::new(100).unwrap();
    let receiver = Circulating::open(&handle, 100).unwrap();
    let filled = sender.claim().unwrap();
    assert_eq!(filled.as_ptr().len(), 100);
    assert!(receiver.claim().is_none());
    assert!(!sender.pass_on());
    drop(filled);
    assert!(sender.claim().is_none(), "a hold is on its way");
    let received = receiver.receive();
    assert!(!sender.is_free());
    drop(received);
    assert!(sender.is_free());

    let filled = sender.claim().unwrap();
    receiver.retire();
    assert!(sender.pass_on(), "the receiver may have forgotten it");
    assert!(!receiver.is_retired(), "a hold is on its way");
    drop((filled, receiver.receive()));
    assert!(sender.is_retired() && sender.claim().is_none());
}
