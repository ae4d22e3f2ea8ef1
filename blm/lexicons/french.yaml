# A model-written French lexicon. Copy it with `sweep blm show french`.
conjunction: et
ending: " ."  # as in the released files
articles:
  masculine: [le, les]
  feminine: [la, les]
elision:
  before: aàâæeéèêhiîïoôœu
  unless: [  # h aspiré, and the like
    hache, haie, haine, hall, halle, halte, hamac, hameau, hamster, hanche, handicap, hangar,
    hareng, haricot, harpe, hasard, hausse, haut, hauteur, hérisson, héron, héros, hêtre, hibou,
    hiérarchie, homard, honte, horde, hotte, housse, hublot, huit, hutte, onze, oui,
  ]
  words: {le: l', la: l', de: d', que: qu'}
contractions: {de le: du, de les: des, à le: au, à les: aux}

clauses:
  main:
    order: [subject, first, second, third, verb]
    mask: [subject, first]
  completive:
    order: [completive, subject, first, second, third, verb]
    mask: [completive, subject, first, second]
  relative:
    order: [subject, first, second, third, relative, verb]
    mask: [subject, first, second, relative]

# No verb here agrees in gender, so that a coordinated subject needs no form of its own.
items:
  - subject: <lettre>
    first: à <directeur>
    second: de <usine>
    third: de <région>
    verb: [arrive demain, arrivent demain]
    completive: <secrétaire> confirme que
    relative: dont <secrétaire> parlait
  - subject: <affiche>
    first: sur <mur>
    second: de <théâtre>
    third: de <quartier>
    verb: [annonce un concert, annoncent un concert]
    completive: <passant> remarque que
    relative: que <passant> regarde
  - subject: <bateau>
    first: de <pêcheur>
    second: de <île>
    third: de <archipel>
    verb: [quitte la baie, quittent la baie]
    completive: <gardien> signale que
    relative: que <gardien> surveille
  - subject: <recette>
    first: dans <carnet>
    second: de <cuisinier>
    third: de <auberge>
    verb: [demande du beurre, demandent du beurre]
    completive: <serveuse> explique que
    relative: que <serveuse> préfère
  - subject: <réponse>
    first: à <question>
    second: de <élève>
    third: de <lycée>
    verb: [semble juste, semblent justes]
    completive: <inspecteur> estime que
    relative: que <inspecteur> relit
  - subject: <cheval>
    first: dans <pré>
    second: de <fermier>
    third: de <hameau>
    verb: [broute en silence, broutent en silence]
    completive: <vétérinaire> observe que
    relative: que <vétérinaire> soigne
  - subject: <horloge>
    first: sur <façade>
    second: de <gare>
    third: de <capitale>
    verb: [retarde un peu, retardent un peu]
    completive: <voyageur> prétend que
    relative: que <voyageur> consulte
  - subject: <sentier>
    first: vers <sommet>
    second: de <colline>
    third: de <vallée>
    verb: [monte en lacets, montent en lacets]
    completive: <guide> rappelle que
    relative: que <guide> recommande
  - subject: <tableau>
    first: dans <salle>
    second: de <musée>
    third: de <province>
    verb: [attire la foule, attirent la foule]
    completive: <critique> écrit que
    relative: que <critique> admire
  - subject: <facture>
    first: pour <réparation>
    second: de <moteur>
    third: de <camion>
    verb: [dépasse mille euros, dépassent mille euros]
    completive: <comptable> note que
    relative: que <comptable> vérifie
  - subject: <tracteur>
    first: devant <hangar>
    second: de <ferme>
    third: de <commune>
    verb: [ne démarre plus, ne démarrent plus]
    completive: <mécanicien> répond que
    relative: que <mécanicien> examine
  - subject: <hommage>
    first: à <héros>
    second: de <bataille>
    third: de <révolution>
    verb: [émeut le public, émeuvent le public]
    completive: <historien> raconte que
    relative: que <historien> décrit
  - subject: <fleur>
    first: dans <vase>
    second: de <salon>
    third: de <hôtel>
    verb: [sent très bon, sentent très bon]
    completive: <cliente> trouve que
    relative: que <cliente> photographie
  - subject: <article>
    first: sur <projet>
    second: de <ministre>
    third: de <gouvernement>
    verb: [fait du bruit, font du bruit]
    completive: <lecteur> pense que
    relative: dont <lecteur> se moque
  - subject: <oiseau>
    first: sur <branche>
    second: de <chêne>
    third: de <parc>
    verb: [chante dès l'aube, chantent dès l'aube]
    completive: <jardinier> assure que
    relative: que <jardinier> nourrit
  - subject: <valise>
    first: sous <siège>
    second: de <wagon>
    third: de <train>
    verb: [pèse vingt kilos, pèsent vingt kilos]
    completive: <contrôleur> devine que
    relative: que <contrôleur> inspecte
  - subject: <entrée>
    first: de <tunnel>
    second: sous <montagne>
    third: de <frontière>
    verb: [ferme à minuit, ferment à minuit]
    completive: <chauffeur> sait que
    relative: que <chauffeur> cherche
  - subject: <fuite>
    first: dans <tuyau>
    second: de <cuisine>
    third: de <restaurant>
    verb: [cause des dégâts, causent des dégâts]
    completive: <plombier> reconnaît que
    relative: dont <plombier> s'occupe
  - subject: <discours>
    first: de <candidat>
    second: à <élection>
    third: de <canton>
    verb: [dure deux heures, durent deux heures]
    completive: <journaliste> précise que
    relative: que <journaliste> résume
  - subject: <vitrail>
    first: de <chapelle>
    second: de <abbaye>
    third: de <comté>
    verb: [date du Moyen Âge, datent du Moyen Âge]
    completive: <expert> démontre que
    relative: que <expert> restaure
  - subject: <nid>
    first: dans <haie>
    second: de <verger>
    third: de <domaine>
    verb: [résiste au vent, résistent au vent]
    completive: <paysanne> voit que
    relative: que <paysanne> protège
  - subject: <message>
    first: à <capitaine>
    second: de <navire>
    third: de <flotte>
    verb: [contient une erreur, contiennent une erreur]
    completive: <officier> découvre que
    relative: que <officier> déchiffre
  - subject: <chanson>
    first: sur <disque>
    second: de <groupe>
    third: de <festival>
    verb: [passe à la radio, passent à la radio]
    completive: <animateur> annonce que
    relative: que <animateur> fredonne
  - subject: <pont>
    first: sur <rivière>
    second: de <forêt>
    third: de <réserve>
    verb: [a besoin de travaux, ont besoin de travaux]
    completive: <ingénieur> juge que
    relative: que <ingénieur> dessine
  - subject: <lampe>
    first: près de <fenêtre>
    second: de <bureau>
    third: de <mairie>
    verb: [éclaire mal, éclairent mal]
    completive: <employé> répète que
    relative: dont <employé> se plaint
  - subject: <contrat>
    first: avec <fournisseur>
    second: de <magasin>
    third: de <centre>
    verb: [prend fin en juin, prennent fin en juin]
    completive: <gérante> indique que
    relative: que <gérante> négocie
  - subject: <accès>
    first: à <quai>
    second: de <port>
    third: de <pays>
    verb: [reste libre, restent libres]
    completive: <marin> affirme que
    relative: que <marin> emprunte
  - subject: <gâteau>
    first: pour <anniversaire>
    second: de <fille>
    third: de <boulanger>
    verb: [sort du four, sortent du four]
    completive: <apprenti> crie que
    relative: que <apprenti> décore
  - subject: <erreur>
    first: dans <calcul>
    second: de <étudiant>
    third: de <université>
    verb: [change le résultat, changent le résultat]
    completive: <chercheuse> montre que
    relative: que <chercheuse> corrige
  - subject: <drapeau>
    first: sur <tour>
    second: de <forteresse>
    third: de <royaume>
    verb: [flotte au vent, flottent au vent]
    completive: <soldat> constate que
    relative: que <soldat> salue
  - subject: <infirmière>
    first: auprès de <patient>
    second: de <clinique>
    third: de <ville>
    verb: [travaille la nuit, travaillent la nuit]
    completive: <chirurgien> dit que
    relative: que <chirurgien> remercie
  - subject: <tache>
    first: sur <manche>
    second: de <chemise>
    third: de <acteur>
    verb: [part au lavage, partent au lavage]
    completive: <couturière> promet que
    relative: que <couturière> frotte
  - subject: <journal>
    first: sur <comptoir>
    second: de <café>
    third: de <place>
    verb: [parle de la grève, parlent de la grève]
    completive: <patronne> ajoute que
    relative: que <patronne> feuillette
  - subject: <invitation>
    first: à <mariage>
    second: de <princesse>
    third: de <empire>
    verb: [vient d'arriver, viennent d'arriver]
    completive: <facteur> déclare que
    relative: que <facteur> apporte
  - subject: <ruche>
    first: derrière <cabane>
    second: de <berger>
    third: de <plateau>
    verb: [donne beaucoup de miel, donnent beaucoup de miel]
    completive: <marchand> apprend que
    relative: que <marchand> convoite
  - subject: <prix>
    first: de <billet>
    second: pour <spectacle>
    third: de <cirque>
    verb: [augmente chaque année, augmentent chaque année]
    completive: <touriste> comprend que
    relative: dont <touriste> s'étonne
  - subject: <enquête>
    first: sur <incendie>
    second: de <entrepôt>
    third: de <aéroport>
    verb: [avance lentement, avancent lentement]
    completive: <juge> admet que
    relative: que <juge> dirige
  - subject: <ballon>
    first: dans <cour>
    second: de <collège>
    third: de <banlieue>
    verb: [a cassé une vitre, ont cassé une vitre]
    completive: <concierge> soutient que
    relative: que <concierge> ramasse
  - subject: <carte>
    first: dans <tiroir>
    second: de <armoire>
    third: de <bibliothèque>
    verb: [vaut une fortune, valent une fortune]
    completive: <antiquaire> croit que
    relative: que <antiquaire> recherche
  - subject: <ascenseur>
    first: de <immeuble>
    second: en face de <église>
    third: de <paroisse>
    verb: [tombe souvent en panne, tombent souvent en panne]
    completive: <locataire> jure que
    relative: que <locataire> évite

# The items' nouns, and more for augmentation to choose from.
nouns:
  masculine: {
    accès: accès, accident: accidents, accord: accords, acteur: acteurs, aéroport: aéroports,
    agent: agents, album: albums, ami: amis, animal: animaux, animateur: animateurs,
    anniversaire: anniversaires, antiquaire: antiquaires, appareil: appareils, apprenti: apprentis,
    arbre: arbres, archipel: archipels, article: articles, artiste: artistes, ascenseur: ascenseurs,
    atelier: ateliers, auteur: auteurs, avion: avions, avocat: avocats, ballon: ballons,
    bateau: bateaux, bâtiment: bâtiments, berger: bergers, billet: billets, bois: bois,
    boulanger: boulangers, bureau: bureaux, café: cafés, calcul: calculs, camion: camions,
    canal: canaux, candidat: candidats, canton: cantons, capitaine: capitaines, carnet: carnets,
    centre: centres, château: châteaux, chauffeur: chauffeurs, chef: chefs, chemin: chemins,
    chêne: chênes, cheval: chevaux, chien: chiens, chirurgien: chirurgiens, cirque: cirques,
    client: clients, club: clubs, collège: collèges, comité: comités, comptable: comptables,
    comptoir: comptoirs, comté: comtés, concert: concerts, concierge: concierges, conseil: conseils,
    contrat: contrats, contrôleur: contrôleurs, couloir: couloirs, critique: critiques,
    cuisinier: cuisiniers, directeur: directeurs, discours: discours, disque: disques,
    document: documents, domaine: domaines, dossier: dossiers, drapeau: drapeaux,
    écrivain: écrivains, élève: élèves, empire: empires, employé: employés, enfant: enfants,
    entrepôt: entrepôts, espace: espaces, établissement: établissements, étage: étages,
    étudiant: étudiants, événement: événements, expert: experts, facteur: facteurs,
    fermier: fermiers, festival: festivals, film: films, fleuve: fleuves, fournisseur: fournisseurs,
    frère: frères, garçon: garçons, gardien: gardiens, gâteau: gâteaux, gouvernement: gouvernements,
    groupe: groupes, guide: guides, hameau: hameaux, hangar: hangars, héros: héros,
    historien: historiens, hommage: hommages, homme: hommes, hôpital: hôpitaux, hôtel: hôtels,
    immeuble: immeubles, incendie: incendies, ingénieur: ingénieurs, inspecteur: inspecteurs,
    jardin: jardins, jardinier: jardiniers, jeu: jeux, joueur: joueurs, journal: journaux,
    journaliste: journalistes, juge: juges, lac: lacs, lecteur: lecteurs, lieu: lieux, lit: lits,
    livre: livres, locataire: locataires, lycée: lycées, magasin: magasins, maire: maires,
    maître: maîtres, marchand: marchands, marché: marchés, mariage: mariages, marin: marins,
    mécanicien: mécaniciens, médecin: médecins, membre: membres, message: messages,
    ministre: ministres, modèle: modèles, monument: monuments, mot: mots, moteur: moteurs,
    moulin: moulins, mur: murs, musée: musées, navire: navires, nid: nids, nom: noms, objet: objets,
    officier: officiers, oiseau: oiseaux, ouvrage: ouvrages, ouvrier: ouvriers, palais: palais,
    panneau: panneaux, parc: parcs, passage: passages, passant: passants, patient: patients,
    pays: pays, pêcheur: pêcheurs, peintre: peintres, père: pères, personnage: personnages,
    plan: plans, plateau: plateaux, plombier: plombiers, poème: poèmes, poète: poètes, pont: ponts,
    port: ports, portrait: portraits, pré: prés, président: présidents, prince: princes, prix: prix,
    problème: problèmes, produit: produits, professeur: professeurs, programme: programmes,
    projet: projets, propriétaire: propriétaires, quai: quais, quartier: quartiers,
    rapport: rapports, récit: récits, restaurant: restaurants, roi: rois, roman: romans,
    royaume: royaumes, salon: salons, sentier: sentiers, service: services, siège: sièges,
    signal: signaux, site: sites, soldat: soldats, sommet: sommets, spectacle: spectacles,
    stade: stades, studio: studios, système: systèmes, tableau: tableaux, temple: temples,
    terrain: terrains, texte: textes, théâtre: théâtres, tiroir: tiroirs, titre: titres,
    toit: toits, touriste: touristes, tracteur: tracteurs, train: trains, tunnel: tunnels,
    tuyau: tuyaux, vase: vases, véhicule: véhicules, verger: vergers, vétérinaire: vétérinaires,
    village: villages, visiteur: visiteurs, vitrail: vitraux, voisin: voisins, voyage: voyages,
    voyageur: voyageurs, wagon: wagons,
  }
  feminine: {
    abbaye: abbayes, actrice: actrices, affaire: affaires, affiche: affiches, agence: agences,
    amie: amies, analyse: analyses, armée: armées, armoire: armoires, association: associations,
    auberge: auberges, avenue: avenues, banlieue: banlieues, banque: banques, bataille: batailles,
    bibliothèque: bibliothèques, boîte: boîtes, boutique: boutiques, branche: branches,
    cabane: cabanes, campagne: campagnes, capitale: capitales, carte: cartes,
    cathédrale: cathédrales, cérémonie: cérémonies, chaise: chaises, chambre: chambres,
    chanson: chansons, chanteuse: chanteuses, chapelle: chapelles, chemise: chemises,
    chercheuse: chercheuses, cité: cités, classe: classes, cliente: clientes, clinique: cliniques,
    cloche: cloches, collection: collections, colline: collines, commission: commissions,
    commune: communes, compagnie: compagnies, copie: copies, cour: cours, cousine: cousines,
    couturière: couturières, cuisine: cuisines, dame: dames, décision: décisions, demande: demandes,
    directrice: directrices, école: écoles, édition: éditions, église: églises, élection: élections,
    enquête: enquêtes, entrée: entrées, entreprise: entreprises, équipe: équipes, erreur: erreurs,
    étude: études, exposition: expositions, façade: façades, facture: factures, famille: familles,
    femme: femmes, fenêtre: fenêtres, ferme: fermes, fête: fêtes, feuille: feuilles, fille: filles,
    fleur: fleurs, flotte: flottes, fontaine: fontaines, forêt: forêts, forteresse: forteresses,
    frontière: frontières, fuite: fuites, galerie: galeries, gare: gares, gérante: gérantes,
    grotte: grottes, haie: haies, histoire: histoires, horloge: horloges, idée: idées, île: îles,
    image: images, infirmière: infirmières, invitation: invitations, lampe: lampes, lettre: lettres,
    ligne: lignes, liste: listes, loi: lois, machine: machines, mairie: mairies, maison: maisons,
    manche: manches, mère: mères, méthode: méthodes, mission: missions, montagne: montagnes,
    note: notes, œuvre: œuvres, page: pages, paroisse: paroisses, patronne: patronnes,
    paysanne: paysannes, peinture: peintures, photo: photos, pièce: pièces, pierre: pierres,
    place: places, plage: plages, plante: plantes, plaque: plaques, porte: portes,
    présidente: présidentes, princesse: princesses, proposition: propositions, province: provinces,
    question: questions, recette: recettes, région: régions, reine: reines, réparation: réparations,
    réponse: réponses, réserve: réserves, révolution: révolutions, revue: revues, rivière: rivières,
    robe: robes, route: routes, ruche: ruches, rue: rues, salle: salles, scène: scènes,
    secrétaire: secrétaires, série: séries, serveuse: serveuses, société: sociétés, sœur: sœurs,
    source: sources, station: stations, statue: statues, table: tables, tache: taches,
    terrasse: terrasses, toile: toiles, tour: tours, troupe: troupes, université: universités,
    usine: usines, valise: valises, vallée: vallées, version: versions, ville: villes, voie: voies,
    voisine: voisines, voiture: voitures, zone: zones,
  }
