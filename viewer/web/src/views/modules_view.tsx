import { useMemo } from 'preact/hooks';
import { moduleCosts } from '../model/modules';
import { heaviestFirst, keysWithCost } from '../model/weights';
import { passesSearch, selectFunction, type Session, showFunction } from '../state/session';
import { Table } from '../widgets/table';
import { functionColumn, Name, NAME_WIDTH, selfAndTotal } from './columns';

export function ModulesView({ session }: { session: Session }) {
  const { analysis, state, update } = session;
  const { profile, frameKeys, values, search } = analysis;
  const measure = state.sort === 'total' ? 'total' : 'self';
  const costs = useMemo(
    () => moduleCosts(profile, frameKeys, values),
    [profile, frameKeys, values],
  );
  const { moduleOfMember, nameOfMember } = costs;

  // A search keeps the functions that match, and all those of a module that matches.
  const members = useMemo(() => {
    const isNamed = profile.modules.map((name) => search.test?.(name));
    const passes = (member: number) => {
      const module = costs.moduleOfMember[member];
      return (
        profile.modules[module] &&
        (isNamed[module] || passesSearch(analysis, costs.nameOfMember[member]))
      );
    };
    return heaviestFirst(keysWithCost(costs.members).filter(passes), costs.members, measure);
  }, [analysis, profile, search, costs, measure]);
  const modules = heaviestFirst(
    [...new Set(members.map((member) => moduleOfMember[member]))],
    costs.modules,
    measure,
  );
  const chosen = Math.max(
    0,
    modules.findIndex((module) => profile.modules[module] === state.module),
  );
  const inModule = members.filter((member) => moduleOfMember[member] === modules[chosen]);

  const sorting = { sort: measure, onSort: (sort: string) => update({ sort }) };
  return (
    <div class="side-by-side">
      <Table<number>
        label="Modules"
        rows={modules}
        columns={[
          ...selfAndTotal(analysis, costs.modules),
          {
            title: 'Module',
            width: NAME_WIDTH,
            cell: (module) => <Name text={profile.modules[module]} />,
          },
        ]}
        selected={chosen}
        onSelect={(module) => update({ module: profile.modules[module] }, 'minor')}
        {...sorting}
      />
      <Table<number>
        label="Functions of the module"
        rows={inModule}
        columns={[
          ...selfAndTotal(analysis, costs.members),
          {
            ...functionColumn(analysis, (member: number) => nameOfMember[member]),
            sortId: undefined,
          },
        ]}
        selected={inModule.findIndex((member) => nameOfMember[member] === session.selected)}
        onSelect={(member) => selectFunction(session, nameOfMember[member])}
        onOpen={(member) => showFunction(session, nameOfMember[member], 'source')}
        {...sorting}
      />
    </div>
  );
}
