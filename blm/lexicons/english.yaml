# A small model-written English lexicon. Copy it with `sweep blm show english`.
conjunction: and
articles:
  common: [the, the]

clauses:
  main:
    order: [subject, first, second, third, verb]
  completive:
    order: [completive, subject, first, second, third, verb]
    mask: [completive, subject, first, second]
  relative:
    order: [subject, first, second, third, relative, verb]
    mask: [subject, first, second, relative]

items:
  - subject: <letter>
    first: to <manager>
    second: of <factory>
    third: by <river>
    verb: [arrives tomorrow, arrive tomorrow]
    completive: <clerk> says that
    relative: that <clerk> mentioned
  - subject: <poster>
    first: on <wall>
    second: of <theatre>
    third: in <square>
    verb: [is fading, are fading]
    completive: <painter> notices that
    relative: that <painter> likes
  - subject: <horse>
    first: in <field>
    second: behind <farm>
    third: near <village>
    verb: [needs water, need water]
    completive: <child> thinks that
    relative: that <child> visits
  - subject: <knife>
    first: on <shelf>
    second: above <sink>
    third: in <kitchen>
    verb: [looks sharp, look sharp]
    completive: <cook> warns that
    relative: that <cook> uses
  - subject: <path>
    first: to <church>
    second: on <hill>
    third: above <town>
    verb: [was flooded, were flooded]
    completive: <guide> reports that
    relative: that <guide> knows
  - subject: <mouse>
    first: under <floor>
    second: of <shop>
    third: near <station>
    verb: [has escaped, have escaped]
    completive: <owner> fears that
    relative: that <owner> dislikes
  - subject: <answer>
    first: to <question>
    second: from <student>
    third: in <class>
    verb: [seems right, seem right]
    completive: <teacher> agrees that
    relative: that <teacher> discussed
  - subject: <woman>
    first: with <ticket>
    second: for <concert>
    third: in <park>
    verb: [waits outside, wait outside]
    completive: <driver> sees that
    relative: that <driver> remembers

nouns:
  common: {
    answer: answers, child: children, church: churches, class: classes, clerk: clerks,
    concert: concerts, cook: cooks, driver: drivers, factory: factories, farm: farms, field: fields,
    floor: floors, guide: guides, hill: hills, horse: horses, kitchen: kitchens, knife: knives,
    letter: letters, manager: managers, mouse: mice, owner: owners, painter: painters, park: parks,
    path: paths, poster: posters, question: questions, river: rivers, shelf: shelves, shop: shops,
    sink: sinks, square: squares, station: stations, student: students, teacher: teachers,
    theatre: theatres, ticket: tickets, town: towns, village: villages, wall: walls, woman: women,
  }
