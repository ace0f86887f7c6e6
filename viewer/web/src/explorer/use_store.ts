// Reads what the view asks of the store, and reads it again as the store grows.
import { useEffect, useState } from 'preact/hooks';
import { listingPath, loadExtent, loadListing, loadStoreProfile, profilePath } from '../data/store';
import { decodeRange, type TimeRange } from '../data/time_range';
import { NANOSECONDS_IN_MILLISECOND } from '../model/clock';
import { resolveBaseline, resolveTimeframe } from '../model/timeframe';
import type { ViewState } from '../state/view_state';
import { useFollowed } from './use_followed';

const LEAST_PAUSE_MS = 2000;
/** A pause is this many times as long as the reading before it, which bounds the cost. */
const PAUSE_PER_READING = 10;

export function useStore(state: ViewState) {
  const [poll, setPoll] = useState<{ extent?: TimeRange; error?: string; took?: number }>({});
  const { extent } = poll;
  const timeframe =
    extent && extent.from < extent.to ? resolveTimeframe(state.time, extent) : undefined;
  const listing = useFollowed(timeframe && listingPath(timeframe), loadListing, state.time);

  // An answer to an earlier question is never shown, but one that is merely older is.
  const choice = { group: state.groups, pid: [state.pid].filter(Boolean), label: state.where };
  const question = JSON.stringify([state.time, choice]);
  const path = timeframe && state.open ? profilePath(timeframe, choice) : undefined;
  const profile = useFollowed(path, loadStoreProfile, { question, timeframe });
  const shown = path && profile.tag?.question === question ? profile.tag.timeframe : undefined;

  const subject = shown && selectedTime(shown, state.range);
  const before =
    subject && state.view === 'compare' ? resolveBaseline(state.before, subject) : undefined;
  const baselineQuestion = JSON.stringify([question, state.before, state.range]);
  const baseline = useFollowed(
    before && profilePath(before, choice),
    loadStoreProfile,
    baselineQuestion,
  );

  const isLoading = listing.isLoading || profile.isLoading || baseline.isLoading;
  const took = (poll.took ?? 0) + listing.took + profile.took + baseline.took;
  useEffect(() => {
    if (isLoading) return;
    const ask = () => {
      if (document.hidden && poll.extent) return setPoll({ ...poll });
      const began = performance.now();
      loadExtent().then(
        (found) => setPoll({ extent: found, took: performance.now() - began }),
        (error: unknown) => setPoll({ ...poll, error: (error as Error).message }),
      );
    };
    const pause = Math.max(LEAST_PAUSE_MS, PAUSE_PER_READING * took);
    const timer = setTimeout(ask, (poll.extent ?? poll.error) ? pause : 0);
    return () => clearTimeout(timer);
  }, [poll, isLoading, took]);

  return {
    extent,
    error: poll.error ?? listing.error,
    timeframe,
    listing: listing.value,
    isListingBehind: listing.tag !== state.time,
    /** Absent until the opened processes have been read. */
    opened: shown &&
      subject && { timeframe: shown, subject, profile: profile.value, error: profile.error },
    baseline: before && {
      timeframe: before,
      ...(baseline.tag === baselineQuestion && { profile: baseline.value, error: baseline.error }),
    },
  };
}

export type Store = ReturnType<typeof useStore>;

/** The times of day of the timeline's range, or else the whole timeframe. */
function selectedTime(timeframe: TimeRange, text: string): TimeRange {
  const range = decodeRange(text);
  if (!range) return timeframe;
  return {
    from: timeframe.from + Math.floor(range.from / NANOSECONDS_IN_MILLISECOND),
    to: timeframe.from + Math.ceil(range.to / NANOSECONDS_IN_MILLISECOND),
  };
}
