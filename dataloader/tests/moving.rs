//! Seeking, batches from a stream, outages, and what a data set is told ahead.
#![allow(missing_docs)]

use std::sync::{Arc, Mutex};

use dataloader::dataset::zip;
use dataloader::sampler::Batches;
use dataloader::{BadSamples, BoxError, Coming, Cursor, Dataset, Error, Loader, Outage, Plan, Rng, Sampler, collate};

fn numbers(plan: Plan) -> Loader<Vec<usize>> {
    Loader::builder(Vec::from_iter(0..10).collate(collate::List), plan).threads(2).build().unwrap()
}

fn first(loader: &mut Loader<Vec<usize>>, count: usize) -> Vec<Vec<usize>> {
    loader.iter().take(count).map(|batch| batch.unwrap().into_data()).collect()
}

#[test]
fn a_loop_starts_where_the_loader_was_moved_to() {
    let mut loader = numbers(Plan::new(Sampler::random(10), 2).unwrap());
    loader.set_epoch(3);
    let whole = first(&mut loader, 5);
    loader.seek(Cursor { epoch: 3, position: 4 }).unwrap();
    assert_eq!(first(&mut loader, 5), whole[2..]);
    assert!(loader.seek(Cursor { epoch: 0, position: 11 }).unwrap_err().to_string().contains("ends at 10"));
}

#[test]
fn a_stream_may_be_endless_and_is_resumed() {
    let endless =
        || Plan::from_batches(Batches::stream(|epoch| (epoch as usize..).map(|n| Ok(vec![n % 10; n % 2 + 1]))));
    let mut loader = numbers(endless());
    assert_eq!(first(&mut loader, 3), [vec![0], vec![1, 1], vec![2]]);
    assert!(loader.len().is_err());
    let mut resumed = numbers(endless());
    resumed.load_state(&loader.state()).unwrap();
    assert_eq!(first(&mut resumed, 1), [[3, 3]]);
    assert_eq!(first(&mut loader, 1), [[1, 1]]);
}

#[test]
fn a_stream_is_dealt_to_ranks_as_a_list_is_and_its_error_comes_in_its_turn() {
    for rank in 0..3 {
        let streamed = Batches::stream(|_| (0..7).map(|n| Ok(vec![n])));
        let listed = Batches::list((0..7).map(|n| [n])).unwrap();
        let [streamed, listed] = [streamed, listed]
            .map(|batches| first(&mut numbers(Plan::from_batches(batches).rank(rank, 3).unwrap()), 9));
        assert_eq!(streamed, listed);
    }
    let failing = Batches::stream(|_| [Ok(vec![1]), Ok(vec![2]), Err("torn".into()), Ok(vec![3])].into_iter());
    let outcomes: Vec<_> = numbers(Plan::from_batches(failing)).iter().map(|batch| batch.is_ok()).collect();
    assert_eq!(outcomes, [true, true, false]);
}

#[test]
fn an_outage_ends_the_loop_and_is_no_bad_sample() {
    let dataset = Vec::from_iter(0..10).transform(|n, _| if n < 4 { Ok(n) } else { Err(Outage("down".into()).into()) });
    let builder = Loader::builder(dataset.collate(collate::List), Plan::new(Sampler::sequential(10), 2).unwrap());
    let mut loader = builder.bad_samples(BadSamples::Replace { budget: 10 }).build().unwrap();
    let outcomes: Vec<_> = loader.iter().collect();
    assert!(matches!(outcomes[..], [Ok(_), Ok(_), Err(Error::Unavailable { index: 4, .. })]));
    assert_eq!(loader.state().cursor, 4);
}

#[derive(Default)]
struct Listening(Mutex<Vec<usize>>);

impl Dataset for Listening {
    type Item = usize;

    fn len(&self) -> usize {
        4
    }

    fn item(&self, index: usize, _: &mut Rng) -> Result<usize, BoxError> {
        Ok(index)
    }

    fn announce(&self, indices: &[usize]) -> Option<Box<dyn Coming>> {
        self.0.lock().unwrap().extend(indices);
        Some(Box::new(Vec::new()))
    }
}

#[test]
fn every_adapter_passes_on_what_is_coming() {
    let heard = Arc::new(Listening::default());
    let joined = vec![9, 9].chain(Arc::clone(&heard).transform(|item, _| Ok(item)));
    let chosen = joined.sample(&Sampler::subset(vec![0, 5, 3]), 0).unwrap();
    let job = zip(vec![(); 3], chosen).unwrap().collate(collate::List);
    let mut loader = Loader::new(job, Plan::new(Sampler::sequential(3), 1).unwrap()).unwrap();
    loader.iter().next();
    assert_eq!(heard.0.lock().unwrap()[..2], [3, 1]);
}

#[test]
fn reading_ahead_runs_on_into_the_next_epoch_if_prefetch_does() {
    type Builder = dataloader::Builder<Vec<usize>, Vec<usize>>;
    let heard_after_each_loop = |choose: fn(Builder) -> Builder| {
        let heard = Arc::new(Listening::default());
        let plan = Plan::new(Sampler::sequential(4), 1).unwrap();
        let builder = Loader::builder(Arc::clone(&heard).collate(collate::List), plan).threads(1).prefetch(1);
        let mut loader = choose(builder).build().unwrap();
        [(); 2].map(|()| {
            assert_eq!(loader.iter().count(), 4);
            heard.0.lock().unwrap().len()
        })
    };
    assert_eq!(heard_after_each_loop(|builder| builder), [8, 12]);
    assert_eq!(heard_after_each_loop(Builder::prefetch_across_epochs_after_first), [4, 12]);
    assert_eq!(heard_after_each_loop(|builder| builder.prefetch_across_epochs(false)), [4, 8]);
}
